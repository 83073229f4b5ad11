//! Builds branches and loops in front of an instruction. The builder ends up in front of that instruction again.

use amdgpu_ir::{Block, Builder, Op, Position, Type, Value, ValueList};

/// The instruction that the builder stands in front of, the block up to it, which has no terminator now, and the rest.
fn split(b: &mut Builder) -> (Value, Block, Block) {
    let Position::Before(anchor) = b.position else { unreachable!("control flow is built in front of an instruction") };
    let head = b.function.block_of(anchor).expect("the anchor stands in a block");
    (anchor, head, b.function.split_block(anchor))
}

fn add_phi(b: &mut Builder, block: Block, args: &[Value]) -> Value {
    let phi = b.function.create(Op::Phi, b.ty(args[0]), args, 0, b.loc);
    b.function.prepend(block, phi);
    phi
}

/// `arm` builds each side in turn, and gives the values that are merged after them.
pub fn if_else(b: &mut Builder, condition: Value, mut arm: impl FnMut(&mut Builder, bool) -> ValueList) -> ValueList {
    if let Some(constant) = b.function.as_constant(condition) {
        return arm(b, constant != 0);
    }
    let (anchor, head, tail) = split(b);
    let sides = [b.function.add_block(), b.function.add_block()];
    b.function.terminate(head, Op::CondBr, &[condition], &sides, b.loc);
    let [yes, no] = [true, false].map(|is_taken| {
        b.position = Position::Before(b.function.terminate(sides[usize::from(!is_taken)], Op::Br, &[], &[tail], b.loc));
        arm(b, is_taken)
    });
    b.position = Position::Before(anchor);
    yes.iter().zip(no).map(|(&yes, no)| add_phi(b, tail, &[yes, no])).collect()
}

/// The values that `body` gives if the condition holds, and `otherwise` if not.
pub fn if_then(
    b: &mut Builder,
    condition: Value,
    otherwise: &[Value],
    body: impl FnOnce(&mut Builder) -> ValueList,
) -> ValueList {
    if let Some(constant) = b.function.as_constant(condition) {
        return if constant != 0 { body(b) } else { otherwise.into() };
    }
    let (anchor, head, tail) = split(b);
    let side = b.function.add_block();
    b.function.terminate(head, Op::CondBr, &[condition], &[side, tail], b.loc);
    b.position = Position::Before(b.function.terminate(side, Op::Br, &[], &[tail], b.loc));
    let results = body(b);
    b.position = Position::Before(anchor);
    results.iter().zip(otherwise).map(|(&result, &otherwise)| add_phi(b, tail, &[otherwise, result])).collect()
}

/// Runs `body` at least once. It takes the loop's variables, and gives their next values and whether to go round again.
/// Values that it gives beyond those are only passed on, like the last values of the variables.
pub fn do_while(
    b: &mut Builder,
    initial: &[Value],
    body: impl FnOnce(&mut Builder, &[Value]) -> (ValueList, Value),
) -> ValueList {
    let (anchor, head, tail) = split(b);
    let (header, unknown) = (b.function.add_block(), b.function.undef(Type::I1));
    b.function.terminate(head, Op::Br, &[], &[header], b.loc);
    let branch = b.function.terminate(header, Op::CondBr, &[unknown], &[header, tail], b.loc);
    let variables: ValueList = initial.iter().map(|&value| add_phi(b, header, &[value, value])).collect();
    b.position = Position::Before(branch);
    let (next, repeats) = body(b, &variables);
    b.function.set_arg(branch, 0, repeats);
    variables.iter().zip(&next).for_each(|(&phi, &value)| b.function.set_arg(phi, 1, value));
    b.position = Position::Before(anchor);
    next
}
