//! The classes and functions that Python sees.

mod comparison;
mod context;
mod conversion;
mod current;
mod decimal;
mod formatting;
mod operations;
mod signals;

use crate::arithmetic::{Rounding, Rules};
use context::{Context, Options, ROUNDINGS};
use current::{LocalContext, Templates};
use decimal::Decimal;
use krait_runtime::prelude::*;

/// Decimal floating-point arithmetic.
#[builtin(module = "_decimal", classes(Decimal, Context))]
pub mod module {
    const MAX_PREC: i64 = Rules::MAX_PRECISION;
    const MAX_EMAX: i64 = Rules::MAX_EXPONENT;
    const MIN_EMIN: i64 = -Rules::MAX_EXPONENT;
    const MIN_ETINY: i64 = Rules::WIDEST.tiny_exponent();
    const IEEE_CONTEXT_MAX_BITS: i64 = 512;
    const HAVE_THREADS: bool = true;
    const HAVE_CONTEXTVAR: bool = true;

    /// The current context.
    fn getcontext(vm: &Vm) -> PyResult<Ref<Context>> {
        Context::current(vm)
    }

    /// Make a context the current one.
    #[signature(context, /)]
    fn setcontext(vm: &Vm, context: &Value) -> PyResult<()> {
        let context = context.downcast().ok_or_else(|| error!(vm, TypeError, "argument must be a context"))?;
        Context::make_current(context, vm)
    }

    /// A context manager in which a copy of ctx, or of the current context, is current.
    ///
    /// Keywords set attributes of the copy.
    #[text_signature("(ctx=None, **kwargs)")]
    #[signature(ctx = None, prec = None, rounding = None, Emin = None, Emax = None, capitals = None, clamp = None, flags = None, traps = None)]
    #[allow(non_snake_case, clippy::too_many_arguments)]
    fn localcontext(
        vm: &Vm,
        ctx: &Value,
        prec: Option<&Value>,
        rounding: Option<&Value>,
        Emin: Option<&Value>,
        Emax: Option<&Value>,
        capitals: Option<&Value>,
        clamp: Option<&Value>,
        flags: Option<&Value>,
        traps: Option<&Value>,
    ) -> PyResult<LocalContext> {
        let options: Options = [prec, rounding, Emin, Emax, capitals, clamp, flags, traps];
        let inner = Context::given(vm, ctx)?.copy();
        inner.configure(vm, options)?;
        Ok(LocalContext { inner: Ref::new(vm, inner), outer: Context::current(vm)? })
    }

    /// A context for the interchange format of IEEE 754 that has this many bits.
    #[name("IEEEContext")]
    fn ieee_context(vm: &Vm, bits: isize) -> PyResult<Context> {
        let bits = bits as i64;
        if !(1..=IEEE_CONTEXT_MAX_BITS).contains(&bits) || bits % 32 != 0 {
            raise!(vm, ValueError, "argument must be a multiple of 32, with a maximum of {IEEE_CONTEXT_MAX_BITS}");
        }
        let (precision, max_exponent) = (9 * bits / 32 - 2, 3 << (bits / 16 + 3));
        let rules = Rules {
            precision,
            max_exponent,
            min_exponent: 1 - max_exponent,
            rounding: Rounding::HalfEven,
            clamps: true,
        };
        Ok(Context::new(rules, 0))
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "__version__", "1.70");
        module.add(vm, "__libmpdec_version__", "4.0.0");
        for (name, _) in ROUNDINGS {
            module.add(vm, name, vm.intern(name));
        }
        signals::add_exceptions(vm, module)?;
        let Templates { default, basic, extended, .. } = Templates::of(vm);
        module.add(vm, "DefaultContext", default);
        module.add(vm, "BasicContext", basic);
        module.add(vm, "ExtendedContext", extended);
        module.add(vm, "DecimalTuple", conversion::tuple_class(vm)?);
        vm.call_method(&vm.import_from("numbers", "Number")?, name!(vm, "register"), &[Decimal::class().to_value()])
            .map(drop)
    }
}

/// Something that each interpreter makes when it first needs it. Making it can run Python code.
fn cached(cell: &Field<Option<Value>>, make: impl FnOnce() -> PyResult) -> PyResult {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let made = make()?;
    cell.set(Some(cell.get().unwrap_or(made)));
    Ok(cell.get().unwrap_or_default())
}
