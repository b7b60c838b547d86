//! The callables that `operator` makes.

use krait_runtime::native::OwnedArgs;
use krait_runtime::prelude::*;

#[inline]
fn only_argument<'a, T: Class>(vm: &Vm, args: Args<'a>) -> PyResult<&'a Value> {
    match args.values() {
        [only] if !args.has_keywords() => Ok(only),
        _ => {
            let name = T::class().short_name();
            Err(vm.wrong_argument_count(name, 1..=1, args.without_keywords(vm, name)?.len()))
        }
    }
}

/// One result by itself, or several in a tuple.
#[inline]
fn gather<T>(vm: &Vm, selectors: &[T], select: impl Fn(&T) -> PyResult) -> PyResult {
    match selectors {
        [only] => select(only),
        [first, second] => Ok((select(first)?, select(second)?).into_value(vm)),
        _ => Ok(vm.new_tuple(selectors.iter().map(select).collect::<PyResult<Vec<_>>>()?).into()),
    }
}

fn repr(vm: &Vm, this: &Value, args: Args) -> PyResult<Ref<Str>> {
    let Some(_guard) = vm.enter_repr(this) else { return Ok(vm.new_str(&format!("{}(...)", this.type_name()))) };
    vm.call_repr(&format!("{}(", this.type_name()), args.positional(), args.keywords(), ")")
}

/// A callable that returns an item of its argument, or a tuple of several.
#[builtin(name = "operator.itemgetter")]
pub struct ItemGetter {
    keys: Ref<Tuple>,
}

#[builtin]
impl ItemGetter {
    #[text_signature("(item, /, *items)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        Ok(Self { keys: vm.new_tuple(args.for_new::<Self>(vm, cls, 1..=usize::MAX)?.iter().cloned()) })
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let container = only_argument::<Self>(vm, args)?;
        gather(vm, &self.keys, |key| {
            let direct = container.exact::<Tuple>().and_then(|tuple| tuple.get(key.as_tagged_int()? as usize));
            direct.map_or_else(|| vm.getitem(container, key), |item| Ok(item.clone()))
        })
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        repr(vm, &this.as_value(), Args::new(&this.keys))
    }

    fn __reduce__(&self, vm: &Vm) -> Value {
        (Self::class(), &self.keys).into_value(vm)
    }

    #[getter]
    fn __text_signature__() -> &'static str {
        "(obj, /)"
    }
}

/// A callable that returns an attribute of its argument, or a tuple of several. Names may have dots.
#[builtin(name = "operator.attrgetter")]
pub struct AttributeGetter {
    names: Ref<Tuple>,
    paths: Vec<Vec<Ref<Str>>>,
}

#[builtin]
impl AttributeGetter {
    #[text_signature("(attr, /, *attrs)")]
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Self> {
        let names = args.for_new::<Self>(vm, cls, 1..=usize::MAX)?;
        let path = |name: &Value| {
            let name =
                name.downcast::<Str>().ok_or_else(|| error!(vm, TypeError, "attribute name must be a string"))?;
            let parts = krait_text::split::split(name.text(), Text::ascii("."), usize::MAX);
            parts.map(|part| vm.attribute_name(Str::from_text(vm, part)?.as_value())).collect()
        };
        Ok(Self { paths: names.iter().map(path).collect::<PyResult<_>>()?, names: vm.new_tuple(names.iter().cloned()) })
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let object = only_argument::<Self>(vm, args)?;
        gather(vm, &self.paths, |path| path.iter().try_fold(object.clone(), |owner, name| vm.getattr(&owner, name)))
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        repr(vm, &this.as_value(), Args::new(&this.names))
    }

    fn __reduce__(&self, vm: &Vm) -> Value {
        (Self::class(), &self.names).into_value(vm)
    }

    #[getter]
    fn __text_signature__() -> &'static str {
        "(obj, /)"
    }
}

/// A callable that calls a method of its argument, with fixed further arguments.
#[builtin(name = "operator.methodcaller")]
pub struct MethodCaller {
    name: Ref<Str>,
    /// The name, and then the arguments.
    arguments: OwnedArgs,
}

#[builtin]
impl MethodCaller {
    #[text_signature("(name, /, *args, **kwargs)")]
    fn __new__(vm: &Vm, args: Args) -> PyResult<Self> {
        let Some(name) = args.positional().first() else {
            raise!(vm, TypeError, "methodcaller needs at least one argument, the method name");
        };
        let name = name.downcast::<Str>().ok_or_else(|| error!(vm, TypeError, "method name must be a string"))?;
        Ok(Self { name: vm.intern_str(name), arguments: args.into() })
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let (receiver, all) = (only_argument::<Self>(vm, args)?, self.arguments.args());
        let arguments = Args::with_names(&all.values()[1..], all.names());
        match vm.load_method(receiver, &self.name)? {
            (method, true) => vm.call_with_first(&method, receiver, arguments),
            (attribute, false) => vm.call_args(&attribute, arguments),
        }
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        repr(vm, &this.as_value(), this.arguments.args())
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult<(Value, Ref<Tuple>)> {
        let (class, args) = (Self::class().to_value(), self.arguments.args());
        if !args.has_keywords() {
            return Ok((class, vm.new_tuple(args.values().iter().cloned())));
        }
        let (partial, keywords) = (vm.import_from("functools", "partial")?, args.keywords().to_dict(vm)?);
        let maker = vm.call_with_dict(&partial, &[class, self.name.to_value()], Some(&keywords))?;
        Ok((maker, vm.new_tuple(args.positional()[1..].iter().cloned())))
    }

    #[getter]
    fn __text_signature__() -> &'static str {
        "(obj, /)"
    }
}
