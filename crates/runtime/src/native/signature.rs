//! Binding a call's arguments to a native function's parameters, with CPython's error messages.

use crate::prelude::*;

pub struct Signature {
    /// The class's name; empty for a module's function.
    pub owner: &'static str,
    pub name: &'static str,
    /// Positional-only parameters, then the other positional ones, then keyword-only ones.
    pub parameters: &'static [&'static str],
    pub positional_only: usize,
    pub positional: usize,
    /// A bit for each parameter that has no default.
    pub required: u32,
    pub has_rest: bool,
    pub has_keywords: bool,
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Signature {
    /// A constructor whose parameters can all be named or left out.
    pub const fn optional(owner: &'static str, parameters: &'static [&'static str]) -> Self {
        let positional = parameters.len();
        Self {
            owner,
            name: "",
            parameters,
            positional_only: 0,
            positional,
            required: 0,
            has_rest: false,
            has_keywords: false,
        }
    }

    /// Constructors go by their class's name in messages.
    pub const fn named_after_owner(self) -> Self {
        Self { name: "", ..self }
    }

    /// The argument for each of the `N` parameters.
    #[inline(always)]
    pub fn bind<'a, const N: usize>(&self, vm: &Vm, args: Args<'a>) -> PyResult<[Option<&'a Value>; N]> {
        let values = args.values();
        let fewest = (u32::BITS - self.required.leading_zeros()) as usize;
        let fits =
            values.len() >= fewest && (values.len() <= self.positional || self.has_rest && fewest <= self.positional);
        if !args.has_keywords() && fits {
            return Ok(std::array::from_fn(|index| values.get(index).filter(|_| index < self.positional)));
        }
        if self.positional_only == N && !self.has_keywords {
            return Err(self.positional_mismatch(vm, args));
        }
        let mut bound = [None; N];
        self.bind_keywords(vm, args, &mut bound)?;
        Ok(bound)
    }

    #[inline(always)]
    pub fn rest<'a>(&self, args: Args<'a>) -> &'a [Value] {
        args.positional().get(self.positional..).unwrap_or_default()
    }

    pub fn keywords<'a>(&self, args: Args<'a>) -> Keywords<'a> {
        let mut keywords = args.keywords();
        keywords.bound = &self.parameters[self.positional_only..];
        keywords
    }

    #[inline(always)]
    pub fn convert<'a, T: FromArg<'a>>(&self, vm: &Vm, index: usize, value: &'a Value) -> PyResult<T> {
        T::from_arg(vm, value).map_err(|error| self.conversion_error(vm, index, value, error))
    }

    fn short_owner(&self) -> &str {
        self.owner.rsplit('.').next().unwrap_or_default()
    }

    fn shown_name(&self) -> &str {
        if self.name.is_empty() { self.short_owner() } else { self.name }
    }

    #[cold]
    fn conversion_error(&self, vm: &Vm, index: usize, value: &Value, error: ArgError) -> Error {
        let expected = match error {
            ArgError::Raised(error) => return error,
            ArgError::Expected(expected) => expected,
        };
        let which = match self.parameters.get(index) {
            Some(name) if index >= self.positional_only => format!(" '{name}'"),
            _ if self.parameters.len() == 1 && self.required == 1 => String::new(),
            _ => format!(" {}", index + 1),
        };
        let actual = if value.is_none() { "None" } else { value.type_name() };
        error!(vm, TypeError, "{}() argument{which} must be {expected}, not {actual}", self.shown_name())
    }

    #[cold]
    pub fn missing(&self, vm: &Vm, index: usize) -> Error {
        let (name, parameter) = (self.shown_name(), self.parameters[index]);
        error!(vm, TypeError, "{name}() missing required argument '{parameter}' (pos {})", index + 1)
    }

    #[cold]
    fn positional_mismatch(&self, vm: &Vm, args: Args) -> Error {
        let (name, given) = (self.shown_name(), args.values().len());
        let is_method = !self.owner.is_empty() && !self.name.is_empty();
        let qualified = if is_method { format!("{}.{name}", self.short_owner()) } else { name.to_owned() };
        let (fewest, most) = (self.required.count_ones() as usize, self.positional);
        let is_simple = fewest == most && !self.has_rest && !self.name.is_empty();
        match (fewest, given) {
            _ if args.has_keywords() => error!(vm, TypeError, "{qualified}() takes no keyword arguments"),
            (0, _) if is_simple => error!(vm, TypeError, "{qualified}() takes no arguments ({given} given)"),
            (1, _) if is_simple => error!(vm, TypeError, "{qualified}() takes exactly one argument ({given} given)"),
            _ => {
                let (bound, limit) = if given < fewest { ("at least ", fewest) } else { ("at most ", most) };
                let bound = if fewest == most && !self.has_rest { "" } else { bound };
                error!(vm, TypeError, "{name} expected {bound}{limit} argument{}, got {given}", plural(limit))
            }
        }
    }

    fn check_counts(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let (name, given, total) = (self.shown_name(), args.positional().len(), args.values().len());
        let required_among = |count: usize| (self.required & ((1 << count) - 1)).count_ones() as usize;
        let (most, positional, fewest) = (self.parameters.len(), self.positional, required_among(self.positional_only));
        if total > most && !self.has_rest && !self.has_keywords {
            let kind = if given == 0 { "keyword " } else { "" };
            raise!(vm, TypeError, "{name}() takes at most {most} {kind}argument{} ({total} given)", plural(most));
        }
        let (limit, bound) = match () {
            () if given < fewest => (fewest, if fewest < positional || self.has_rest { "at least" } else { "exactly" }),
            () if given <= positional || self.has_rest => return Ok(()),
            () if positional == 0 => raise!(vm, TypeError, "{name}() takes no positional arguments"),
            () => (positional, if required_among(positional) < positional { "at most" } else { "exactly" }),
        };
        raise!(vm, TypeError, "{name}() takes {bound} {limit} positional argument{} ({given} given)", plural(limit))
    }

    #[inline(never)]
    fn bind_keywords<'a>(&self, vm: &Vm, args: Args<'a>, bound: &mut [Option<&'a Value>]) -> PyResult<()> {
        self.check_counts(vm, args)?;
        bound[..self.positional].iter_mut().zip(args.positional()).for_each(|(slot, value)| *slot = Some(value));
        let (by_keyword, mut stray) = (&self.parameters[self.positional_only..], None);
        for (keyword, value) in args.keywords() {
            let position = by_keyword.iter().position(|parameter| keyword.text() == *parameter);
            match position.map(|position| position + self.positional_only) {
                Some(index) if bound[index].is_none() => bound[index] = Some(value),
                None if self.has_keywords => {}
                index => stray = stray.or(Some((keyword, index))),
            }
        }
        if let Some(index) = (0..bound.len()).find(|&index| bound[index].is_none() && self.required >> index & 1 != 0) {
            return Err(self.missing(vm, index));
        }
        let name = || self.shown_name();
        match stray {
            None => Ok(()),
            Some((keyword, Some(index))) => {
                raise!(
                    vm,
                    TypeError,
                    "argument for {}() given by name ('{keyword}') and position ({})",
                    name(),
                    index + 1
                )
            }
            Some((keyword, None)) => {
                let hint = crate::ops::suggestion_suffix(&keyword.to_string(), by_keyword.iter().copied());
                raise!(vm, TypeError, "{}() got an unexpected keyword argument '{keyword}'{hint}", name())
            }
        }
    }
}
