//! Tokens and integer expressions of one line of assembly.

const MAX_NESTING: u8 = 32;

/// From loosest to tightest, as GNU assemblers bind them.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str) -> Self {
        Cursor { rest: line.trim() }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Consumes nothing unless `read` succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = *self;
        let result = read(&mut copy)?;
        *self = copy;
        Some(result)
    }

    pub fn word(&mut self) -> Option<&'a str> {
        let length = self.rest.find(|character| !is_word_character(character)).unwrap_or(self.rest.len());
        (length > 0).then(|| self.advance(length))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.attempt(|cursor| cursor.word().filter(|found| *found == word)).is_some()
    }

    /// The name of a function and its opening parenthesis.
    pub fn eat_call(&mut self, name: &str) -> bool {
        self.attempt(|cursor| (cursor.eat_word(name) && cursor.eat("(")).then_some(())).is_some()
    }

    /// A number with a point or an exponent.
    pub fn float(&mut self) -> Option<f64> {
        let mut previous = 'e';
        let length = self.rest.find(|character: char| {
            let continues = is_word_character(character) || matches!((previous, character), ('e' | 'E', '+' | '-'));
            previous = character;
            !continues
        });
        let text = &self.rest[..length.unwrap_or(self.rest.len())];
        let is_float = text.contains(['.', 'e', 'E']) && text.contains(|character: char| character.is_ascii_digit());
        let value = text.parse().ok().filter(|_| is_float)?;
        self.advance(text.len());
        Some(value)
    }

    pub fn integer(&mut self) -> Option<i64> {
        self.attempt(|cursor| cursor.binary(0, 0))
    }

    /// With no binary operators outside parentheses, for where `|` closes an absolute value.
    pub fn simple_integer(&mut self) -> Option<i64> {
        self.attempt(|cursor| cursor.unary(0))
    }

    /// Such as `[0,1,1]`.
    pub fn list(&mut self) -> Option<Vec<i64>> {
        self.expect("[")?;
        let mut items = vec![self.integer()?];
        while self.eat(",") {
            items.push(self.integer()?);
        }
        self.expect("]").map(|()| items)
    }

    fn binary(&mut self, level: usize, depth: u8) -> Option<i64> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1, depth)?;
            left = match operator {
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "|" => left | right,
                "&" => left & right,
                "^" => left ^ right,
                "*" => left.wrapping_mul(right),
                "/" => left.checked_div(right)?,
                "%" => left.checked_rem(right)?,
                "<<" => left.checked_shl(right.try_into().ok()?)?,
                _ => (left as u64).checked_shr(right.try_into().ok()?)? as i64,
            };
        }
        Some(left)
    }

    fn unary(&mut self, depth: u8) -> Option<i64> {
        let depth = Some(depth + 1).filter(|&depth| depth <= MAX_NESTING)?;
        if self.eat("-") {
            self.unary(depth).map(i64::wrapping_neg)
        } else if self.eat("~") {
            self.unary(depth).map(|value| !value)
        } else if self.eat("+") {
            self.unary(depth)
        } else if self.eat("(") {
            self.binary(0, depth).filter(|_| self.eat(")"))
        } else {
            let word = self.word()?;
            let (digits, radix) = match word.as_bytes() {
                [b'0', b'x' | b'X', ..] => (&word[2..], 16),
                [b'0', b'b' | b'B', ..] => (&word[2..], 2),
                [b'0', ..] => (word, 8),
                _ => (word, 10),
            };
            u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
        }
    }
}
