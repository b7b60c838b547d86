//! Binding a call's arguments to a known function's parameters, at compile time.

use super::*;
use crate::helpers::leaves;
use krait_bytecode::code_flags;

#[derive(PartialEq)]
pub enum Parameter {
    Given(Source),
    /// A word that one of the operands owns.
    Loaded(Id),
    /// The items of `*args`.
    Rest(Vec<Source>),
    /// The names and values of `**kwargs`, alternating.
    Keywords(Vec<Source>),
}

impl Parameter {
    pub fn sources(&self) -> &[Source] {
        match self {
            Self::Given(source) => std::slice::from_ref(source),
            Self::Loaded(_) => &[],
            Self::Rest(sources) | Self::Keywords(sources) => sources,
        }
    }
}

impl<'a> Builder<'a> {
    /// Each of the function's parameters, if they can be told now.
    pub(super) fn bind(
        &mut self,
        function: &Function,
        arguments: &[Source],
        names: Option<&Tuple>,
    ) -> Option<(&'a Unit, Vec<Parameter>)> {
        // SAFETY: the function keeps its code alive, and the compiled code depends on the function.
        let code: &'a Obj<Code> = unsafe { &*function.code.get().as_value().raw().pointer().cast() };
        let unit = Unit::existing(code).filter(|_| code.has_flag(code_flags::OPTIMIZED))?;
        let (positional, names) = (code.arg_count as usize, names.map_or(&[][..], |names| names));
        let (given, keywords) = arguments.split_at(arguments.len() - names.len());
        let (given, rest) = given.split_at(given.len().min(positional));
        let mut named: Vec<_> =
            (0..positional + code.kwonly_arg_count as usize).map(|index| given.get(index).copied()).collect();
        let mut others = Vec::new();
        for (name, &source) in names.iter().zip(keywords) {
            name.exact::<Str>()
                .filter(|name| name.is_interned() && !others.contains(&Source::Constant(name.as_value().raw())))?;
            match (code.posonly_arg_count as usize..named.len())
                .find(|&index| code.local_names()[index].same_word(name))
            {
                Some(index) => named[index].replace(source).is_none().then_some(())?,
                None => others.extend([Source::Constant(name.raw()), source]),
            }
        }
        let defaults = function.defaults.get();
        for (parameter, default) in
            named[..positional].iter_mut().rev().zip(defaults.iter().flat_map(|tuple| tuple.iter().rev()))
        {
            parameter.get_or_insert(Source::Constant(default.raw()));
        }
        for (parameter, name) in named.iter_mut().zip(code.local_names().iter()).skip(positional) {
            *parameter = parameter.or_else(|| self.keyword_default(function, name));
        }
        let mut parameters: Vec<_> =
            named.into_iter().map(|source| source.map(Parameter::Given)).collect::<Option<_>>()?;
        let (has_rest, has_keywords) = (code.has_flag(code_flags::VARARGS), code.has_flag(code_flags::VARKEYWORDS));
        let fits =
            rest.len() <= if has_rest { items::MAX_INLINE_ITEMS } else { 0 } && (has_keywords || others.is_empty());
        parameters.extend(has_rest.then(|| Parameter::Rest(rest.into())));
        parameters.extend(has_keywords.then_some(Parameter::Keywords(others)));
        fits.then_some((unit, parameters))
    }

    /// The dict of these defaults can be written to, so it is watched as globals are.
    fn keyword_default(&mut self, function: &Function, name: &Value) -> Option<Source> {
        let defaults = function.keyword_defaults.get()?;
        let cell = defaults.as_value().exact::<Dict>()?.global_cell(name.exact::<Str>()?, None);
        let default = cell.constant().filter(|_| !cell.is_builtin())?;
        self.assumptions.constant_cells.push(cell);
        Some(Source::Constant(default.raw()))
    }

    /// Does all that may exit in making words of the parameters.
    pub(super) fn prepare_words<'p>(&mut self, parameters: impl IntoIterator<Item = &'p Parameter>) {
        parameters.into_iter().flat_map(Parameter::sources).for_each(|&source| _ = self.word_operand(source));
    }

    /// Consumes the operands of a prepared parameter, and gives a word with a reference of its own.
    pub(super) fn give_parameter(&mut self, parameter: &Parameter) -> Id {
        let words = self.give_away_all(parameter.sources());
        match parameter {
            Parameter::Given(_) => words[0],
            &Parameter::Loaded(word) => {
                self.retain(word);
                word
            }
            Parameter::Rest(_) if words.is_empty() => self.constant(self.vm.new_tuple([]).as_value()),
            Parameter::Rest(_) => self.new_tuple(&words),
            Parameter::Keywords(_) => self.emit(Op::Call(leaves::new_keywords, 0), &words, Ty::instance(Dict::class())),
        }
    }
}
