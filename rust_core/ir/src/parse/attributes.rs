//! Attributes of parameters, functions and calls, and calling conventions.

use std::sync::Arc;

use super::{Parsed, Parser, decode, scan};
use crate::{Attributes, Error, FunctionFlags, Parameter, ParameterFlags, StringAttributes};

/// Function attributes that change nothing here. Only outside braces must they be told from what follows them.
#[rustfmt::skip]
fn is_ignored_function_attribute(word: &[u8]) -> bool {
    matches!(word,
        b"alignstack" | b"allockind" | b"allocsize" | b"argmemonly" | b"builtin" | b"cold" | b"denormal_fpenv"
        | b"disable_sanitizer_instrumentation" | b"flatten" | b"hot" | b"inaccessiblememonly"
        | b"inaccessiblemem_or_argmemonly" | b"inlinehint" | b"jumptable" | b"memory" | b"minsize" | b"mustprogress"
        | b"naked" | b"nobuiltin" | b"nocallback" | b"nocf_check" | b"nocreateundeforpoison" | b"nodivergencesource"
        | b"noduplicate" | b"nofree" | b"noimplicitfloat" | b"noipa" | b"nomerge" | b"nonlazybind" | b"nooutline"
        | b"noprofile" | b"norecurse" | b"noredzone" | b"nosanitize_bounds" | b"nosanitize_coverage" | b"nosync"
        | b"nounwind" | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing" | b"optsize" | b"readnone"
        | b"readonly" | b"returns_twice" | b"safestack" | b"sanitize_address" | b"sanitize_memory"
        | b"sanitize_thread" | b"skipprofile" | b"speculatable" | b"ssp" | b"sspreq" | b"sspstrong" | b"strictfp"
        | b"uwtable" | b"vscale_range" | b"willreturn" | b"writeonly"
        | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"fn_ret_thunk_extern" | b"hybrid_patchable"
        | b"presplitcoroutine" | b"sanitize_alloc_token" | b"sanitize_hwaddress" | b"sanitize_memtag"
        | b"sanitize_numerical_stability" | b"sanitize_realtime" | b"sanitize_realtime_blocking" | b"sanitize_type"
        | b"shadowcallstack" | b"speculative_load_hardening")
}

impl Parser<'_> {
    /// Reads the attributes of a parameter, an argument or a result.
    #[inline]
    pub(super) fn parameter_attributes(&mut self, parameter: &mut Parameter) -> Parsed<()> {
        while matches!(self.text.ahead(), [b'a'..=b'z', b'a'..=b'z'] | [b'"', _])
            && self.parameter_attribute(parameter)?
        {}
        Ok(())
    }

    fn parameter_attribute(&mut self, parameter: &mut Parameter) -> Parsed<bool> {
        if self.text.peek() == b'"' {
            return self.string_attribute().map(|_| true);
        }
        let start = self.text;
        let word = self.text.word();
        match word {
            b"noalias" => parameter.flags |= ParameterFlags::NO_ALIAS,
            b"readonly" => parameter.flags |= ParameterFlags::READ_ONLY,
            b"writeonly" => parameter.flags |= ParameterFlags::WRITE_ONLY,
            b"readnone" => parameter.flags |= ParameterFlags::READ_ONLY | ParameterFlags::WRITE_ONLY,
            b"inreg" => parameter.flags |= ParameterFlags::IN_REGISTER,
            b"signext" => parameter.flags |= ParameterFlags::SIGN_EXTENDED,
            b"zeroext" => parameter.flags |= ParameterFlags::ZERO_EXTENDED,
            b"nonnull" => parameter.flags |= ParameterFlags::NON_NULL,
            b"nocapture" => parameter.flags |= ParameterFlags::NO_CAPTURE,
            b"captures" => {
                let is_uncaptured = self.text.ahead() == b"(none)" || self.text.ahead() == b"(address_is_null)";
                parameter.flags.set(ParameterFlags::NO_CAPTURE, is_uncaptured);
                self.text.skip_brackets()?;
            }
            b"align" => parameter.align = self.alignment()?,
            b"dereferenceable" => parameter.dereferenceable = self.text.number_in_brackets()?,
            b"byval" | b"byref" => {
                parameter.flags |=
                    if word == b"byval" { ParameterFlags::BY_VALUE } else { ParameterFlags::BY_REFERENCE };
                // An `align` after this replaces the type's own.
                self.text.expect(b'(')?;
                let pointee = self.sized_type()?;
                self.text.expect(b')')?;
                parameter.pointee = Some(pointee);
                if parameter.align == 0 {
                    parameter.align = self.module.context.types.align(pointee);
                }
            }
            b"range"
            | b"nofpclass"
            | b"initializes"
            | b"dereferenceable_or_null"
            | b"sret"
            | b"elementtype"
            | b"alignstack" => self.text.skip_brackets()?,
            b"dead_on_return" if self.text.peek() == b'(' => self.text.skip_brackets()?,
            b"noundef" | b"immarg" | b"nofree" | b"returned" | b"writable" | b"dead_on_unwind" | b"dead_on_return"
            | b"noext" | b"nest" | b"allocalign" | b"allocptr" | b"nofreeobj" => {}
            b"inalloca" | b"preallocated" | b"swifterror" | b"swiftself" | b"swiftasync" => {
                return Err(start.error(format!("the attribute '{}' is not supported", word.escape_ascii())));
            }
            _ => {
                self.text = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A type has been read: reads its attributes.
    #[inline]
    pub(super) fn attributed(&mut self, ty: crate::Type) -> Parsed<Parameter> {
        let mut parameter = Parameter { align: 0, ..Parameter::new(ty) };
        self.parameter_attributes(&mut parameter)?;
        parameter.align = parameter.align.max(1);
        Ok(parameter)
    }

    fn string_attribute(&mut self) -> Parsed<(String, String)> {
        let key = decode(self.text.string()?);
        Ok((key, if self.text.eat(b'=') { decode(self.text.string()?) } else { String::new() }))
    }

    /// Reads the rest of a group in one go, if it holds only strings with no escapes and is spaced as LLVM prints it.
    fn plain_string_attributes(&mut self) -> Option<StringAttributes> {
        let line = self.text.line().strip_suffix(b" }").filter(|line| memchr::memchr(b'\\', line).is_none())?;
        let (text, mut spans, mut end) = (&self.text.text[self.text.at..], Vec::with_capacity(32), 0);
        let (mut quotes, mut scanned) = (0u64, 0);
        let mut next_quote = || {
            while quotes == 0 {
                (scanned < line.len()).then_some(())?;
                (quotes, scanned) = (scan::places_of(b'"', text[scanned..].first_chunk()?), scanned + 64);
            }
            let at = scanned - 64 + quotes.trailing_zeros() as usize;
            quotes &= quotes - 1;
            (at < line.len()).then_some(at)
        };
        let mut string_at = |at: usize| {
            next_quote().filter(|&opening| opening == at)?;
            next_quote().map(|closing| (at + 1, closing))
        };
        while end <= line.len() {
            let key = string_at(end)?;
            let value = if line.get(key.1 + 1) == Some(&b'=') { string_at(key.1 + 2)? } else { (key.1, key.1) };
            line.get(value.1 + 1).is_none_or(|&next| next == b' ').then_some(())?;
            spans.push([key.0, key.1, value.0, value.1].map(|at| at as u32));
            end = value.1 + 2;
        }
        let strings = StringAttributes::within(std::str::from_utf8(line).ok()?, spans);
        self.text.advance(line.len());
        Some(strings)
    }

    /// Reads a calling convention if there is one, and returns whether it is a kernel's.
    #[inline]
    pub(super) fn calling_convention(&mut self) -> Parsed<bool> {
        if !matches!(self.text.peek(), b'a' | b'c' | b'f' | b's' | b'p' | b'x') {
            return Ok(false);
        }
        let start = self.text;
        match self.text.word() {
            b"amdgpu_kernel" | b"spir_kernel" => return Ok(true),
            b"ccc" | b"fastcc" | b"coldcc" | b"spir_func" => return Ok(false),
            b"preserve_allcc" | b"preserve_mostcc" | b"preserve_nonecc" => return Ok(false),
            b"cc" => match self.text.number()? {
                0 | 8 | 9 | 75 => return Ok(false),
                76 | 91 => return Ok(true),
                _ => {}
            },
            word if word.starts_with(b"amdgpu_") || word.starts_with(b"ptx_") || word.ends_with(b"cc") => {}
            _ => {
                self.text = start;
                return Ok(false);
            }
        }
        let name = start.text[start.at..self.text.at].trim_ascii().escape_ascii();
        Err(start.error(format!("the calling convention '{name}' is not supported: only compute kernels are")))
    }

    /// Reads one function attribute other than a group's number, if one stands here.
    pub(super) fn function_attribute(&mut self, attributes: &mut Attributes, is_in_group: bool) -> Parsed<bool> {
        let word = self.text.peek_word();
        let flag = match word {
            b"" if self.text.peek() == b'"' && { self.text }.label().is_none() => {
                if is_in_group
                    && attributes.strings.is_empty()
                    && let Some(strings) = self.plain_string_attributes()
                {
                    attributes.strings = strings.into();
                } else {
                    let (key, value) = self.string_attribute()?;
                    Arc::make_mut(&mut attributes.strings).push(&key, &value);
                }
                return Ok(true);
            }
            b"alwaysinline" => FunctionFlags::ALWAYS_INLINE,
            b"noinline" => FunctionFlags::NO_INLINE,
            b"optnone" => FunctionFlags::OPTIMIZE_NONE,
            b"convergent" => FunctionFlags::CONVERGENT,
            b"noreturn" => FunctionFlags::NO_RETURN,
            [_, ..] if is_in_group || is_ignored_function_attribute(word) => FunctionFlags::empty(),
            _ => return Ok(false),
        };
        attributes.flags |= flag;
        self.text.advance(word.len());
        if self.text.peek() == b'(' {
            let start = self.text.at;
            self.text.skip_brackets()?;
            if word == b"denormal_fpenv" {
                let modes = decode(self.text.text[start..self.text.at].trim_ascii());
                denormal_attributes(&modes)
                    .for_each(|(key, value)| Arc::make_mut(&mut attributes.strings).push(&key, &value));
            }
        } else if is_in_group && self.text.eat(b'=') {
            self.text.number()?;
        }
        Ok(true)
    }

    pub(super) fn attribute_group(&mut self) -> Parsed<()> {
        self.text.expect(b'#')?;
        let number = self.text.number()?;
        self.text.expect(b'=')?;
        self.attribute_groups.push((number, self.text.at));
        let line = self.text.line();
        if line.starts_with(b"{") && memchr::memchr(b'}', line) == Some(line.len() - 1) {
            self.text.advance(line.len());
            return Ok(());
        }
        self.text.skip_brackets()
    }

    pub(super) fn apply_attribute_groups(&mut self) -> Parsed<()> {
        // LLVM prints them in order. Of two with one number, the later counts.
        if !self.attribute_groups.is_sorted() {
            self.attribute_groups.sort_unstable();
        }
        let mut groups = Vec::new();
        groups.resize_with(self.attribute_groups.len(), || None::<Attributes>);
        for (function, number, loc) in std::mem::take(&mut self.group_uses) {
            let index = self.attribute_groups.partition_point(|&(other, _)| other <= number).checked_sub(1);
            let index = (index.filter(|&index| self.attribute_groups[index].0 == number))
                .ok_or_else(|| Error::new(loc, format!("the attribute group #{number} is not defined")))?;
            let group = match &mut groups[index] {
                Some(group) => group,
                unread => {
                    self.text = self.text.moved_to(self.attribute_groups[index].1);
                    let group = unread.insert(Attributes::default());
                    self.text.expect(b'{')?;
                    while self.function_attribute(group, true)? {}
                    self.text.expect(b'}')?;
                    group
                }
            };
            let attributes = &mut self.module.functions[function].attributes;
            attributes.flags |= group.flags;
            if attributes.strings.is_empty() {
                attributes.strings = group.strings.clone();
            } else {
                group.strings.iter().for_each(|(key, value)| Arc::make_mut(&mut attributes.strings).push(key, value));
            }
        }
        Ok(())
    }
}

/// `(ieee, float: preservesign|preservesign)` in the older spelling, which is the one that passes read.
fn denormal_attributes(modes: &str) -> impl Iterator<Item = (String, String)> {
    let modes = modes.trim_start_matches('(').split(')').next().unwrap_or_default();
    modes.split(',').map(|mode| {
        let (key, mode) = match mode.split_once(':') {
            Some((_, mode)) => ("denormal-fp-math-f32", mode),
            None => ("denormal-fp-math", mode),
        };
        let mode = mode.trim().replace("preservesign", "preserve-sign").replace("positivezero", "positive-zero");
        let (output, input) = mode.split_once('|').unwrap_or((&mode, &mode));
        (key.into(), format!("{output},{input}"))
    })
}
