//! The operations of the specification, each as a method of `Decimal` and of `Context`, and some as operators.

use super::context::{Context, rounding_named};
use super::conversion::{self, Operand};
use super::decimal::Decimal;
use crate::arithmetic::{Calculation, Kind, Notation, Number};
use krait_runtime::prelude::*;

/// For the methods that can be given a rounding in place of their context's.
#[inline(always)]
fn apply_rounding(
    vm: &Vm,
    rounding: Option<&Value>,
    context: &Value,
    operation: impl FnOnce(&mut Calculation) -> Number,
) -> PyResult {
    let context = Context::given(vm, context)?;
    let rounding = rounding.map(|name| rounding_named(vm, name)).transpose()?;
    context.apply(vm, |calculation| {
        calculation.rules.rounding = rounding.unwrap_or(calculation.rules.rounding);
        operation(calculation)
    })
}

fn divmod(vm: &Vm, context: &Context, dividend: &Number, divisor: &Number) -> PyResult {
    let (quotient, remainder) =
        context.calculate(vm, |calculation| calculation.divide_with_remainder(dividend, divisor))?;
    Ok((Decimal::from(quotient), Decimal::from(remainder)).into_value(vm))
}

fn power(vm: &Vm, context: &Context, base: &Number, exponent: &Number, modulus: Option<&Number>) -> PyResult {
    context.apply(vm, |calculation| match modulus {
        Some(modulus) => calculation.power_modulo(base, exponent, modulus),
        None => calculation.power(base, exponent),
    })
}

/// Lets `operations!` give a closure the types of its parameters.
#[inline(always)]
fn with<A, B, R>(first: A, second: B, function: impl FnOnce(A, B) -> R) -> R {
    function(first, second)
}

/// Each entry is a name, what it does, and its docstring.
macro_rules! operations {
    (
        tests { $($test:ident $holds:expr, $test_doc:literal;)* }
        tests_by_rules { $($class:ident $class_type:ty = $classify:path, $class_doc:literal;)* }
        signs { $($sign:ident $new_sign:expr, $sign_doc:literal;)* }
        unary { $($unary:ident $unary_operation:ident, $unary_doc:literal;)* }
        binary { $($binary:ident $binary_operation:ident, $binary_doc:literal;)* }
        exact_binary { $($exact:ident $exact_type:ty = $exact_operation:expr, $exact_doc:literal;)* }
        integral { $($integral:ident $integral_operation:ident, $integral_doc:literal;)* }
        unary_operators { $($prefix:ident $prefix_name:ident, $prefix_doc:literal;)* }
        binary_operators { $($infix:ident $infix_name:ident $infix_operation:ident, $infix_doc:literal;)* }
    ) => {
        #[builtin(DECIMAL_OPERATIONS)]
        impl Decimal {
            $(
                #[doc = $test_doc]
                fn $test(&self) -> bool {
                    with(&self.number, (), $holds)
                }
            )*
            $(
                #[doc = $class_doc]
                #[signature(context = None)]
                fn $class(&self, vm: &Vm, context: &Value) -> PyResult<$class_type> {
                    Ok($classify(&self.number, Context::given(vm, context)?.rules.get()))
                }
            )*
            $(
                #[doc = $sign_doc]
                fn $sign(&self) -> Self {
                    self.number.with_sign(with(&self.number, (), $new_sign)).into()
                }
            )*
            $(
                #[doc = $unary_doc]
                #[signature(context = None)]
                fn $unary(&self, vm: &Vm, context: &Value) -> PyResult {
                    Context::given(vm, context)?.$unary(vm, Operand::from(&self.number))
                }
            )*
            $(
                #[doc = $binary_doc]
                #[signature(other, context = None)]
                fn $binary(&self, vm: &Vm, other: Operand, context: &Value) -> PyResult {
                    Context::given(vm, context)?.$binary(vm, Operand::from(&self.number), other)
                }
            )*
            $(
                #[doc = $exact_doc]
                #[signature(other, context = None)]
                fn $exact(&self, vm: &Vm, other: Operand, context: &Value) -> PyResult<$exact_type> {
                    Ok(Context::given(vm, context)?.$exact(Operand::from(&self.number), other))
                }
            )*
            $(
                #[doc = $integral_doc]
                #[signature(rounding = None, context = None)]
                fn $integral(&self, vm: &Vm, rounding: Option<&Value>, context: &Value) -> PyResult {
                    apply_rounding(vm, rounding, context, |calculation| calculation.$integral_operation(&self.number))
                }
            )*
            $(
                fn $prefix(&self, vm: &Vm) -> PyResult {
                    Context::current(vm)?.$prefix_name(vm, Operand::from(&self.number))
                }
            )*
            $(
                #[symmetric]
                fn $infix(vm: &Vm, left: &Value, right: &Value) -> PyResult {
                    match (Operand::of(left), Operand::of(right)) {
                        (Some(left), Some(right)) => Context::current(vm)?.$infix_name(vm, left, right),
                        _ => Ok(Value::not_implemented()),
                    }
                }
            )*
        }

        #[builtin(CONTEXT_OPERATIONS)]
        impl Context {
            $(
                #[doc = $test_doc]
                fn $test(&self, x: Operand) -> bool {
                    with(&*x, (), $holds)
                }
            )*
            $(
                #[doc = $class_doc]
                fn $class(&self, x: Operand) -> $class_type {
                    $classify(&x, self.rules.get())
                }
            )*
            $(
                #[doc = $sign_doc]
                fn $sign(&self, x: Operand) -> Decimal {
                    x.with_sign(with(&*x, (), $new_sign)).into()
                }
            )*
            $(
                #[doc = $unary_doc]
                fn $unary(&self, vm: &Vm, x: Operand) -> PyResult {
                    self.apply(vm, |calculation| calculation.$unary_operation(&x))
                }
            )*
            $(
                #[doc = $binary_doc]
                fn $binary(&self, vm: &Vm, x: Operand, y: Operand) -> PyResult {
                    self.apply(vm, |calculation| calculation.$binary_operation(&x, &y))
                }
            )*
            $(
                #[doc = $exact_doc]
                fn $exact(&self, x: Operand, y: Operand) -> $exact_type {
                    with(&*x, &*y, $exact_operation).into()
                }
            )*
            $(
                #[doc = $integral_doc]
                fn $integral(&self, vm: &Vm, x: Operand) -> PyResult {
                    self.apply(vm, |calculation| calculation.$integral_operation(&x))
                }
            )*
            $(
                #[doc = $prefix_doc]
                fn $prefix_name(&self, vm: &Vm, x: Operand) -> PyResult {
                    self.apply(vm, |calculation| calculation.$prefix_name(&x))
                }
            )*
            $(
                #[doc = $infix_doc]
                #[inline(always)]
                fn $infix_name(&self, vm: &Vm, x: Operand, y: Operand) -> PyResult {
                    self.apply(vm, #[inline(always)] |calculation| calculation.$infix_operation(&x, &y))
                }
            )*
        }
    };
}

operations! {
    tests {
        is_finite |x, ()| x.is_finite(), "Whether the number is neither an infinity nor a NaN.";
        is_infinite |x, ()| x.is_infinite(), "Whether the number is an infinity.";
        is_nan |x, ()| x.is_nan(), "Whether the number is a NaN of either kind.";
        is_qnan |x, ()| x.kind == Kind::QuietNan, "Whether the number is a quiet NaN.";
        is_snan |x, ()| x.is_signalling(), "Whether the number is a signaling NaN.";
        is_signed |x, ()| x.is_negative, "Whether the number has a minus sign, as a zero or a NaN can.";
        is_zero |x, ()| x.is_zero(), "Whether the number is a zero of either sign.";
    }
    tests_by_rules {
        is_normal bool = Number::is_normal, "Whether the number is finite, not zero and not subnormal.";
        is_subnormal bool = Number::is_subnormal, "Whether the number is not zero but has its first digit below Emin.";
        number_class String = Number::class, "The name of the number's class, such as '-Normal' or 'sNaN'.";
    }
    signs {
        copy_abs |_, ()| false, "The number without a sign, and not rounded.";
        copy_negate |x, ()| !x.is_negative, "The number with the other sign, and not rounded.";
    }
    unary {
        exp exp, "e to the power of the number, rounded half to even.";
        ln ln, "The natural logarithm, rounded half to even.";
        log10 log10, "The logarithm to base ten, rounded half to even.";
        sqrt square_root, "The square root, rounded half to even.";
        logb logb, "The exponent of the first digit, as a Decimal.";
        logical_invert invert, "Swap the zeros and the ones, in as many digits as the precision.";
        next_minus next_minus, "The nearest lower number that the context can hold.";
        next_plus next_plus, "The nearest higher number that the context can hold.";
        normalize reduce, "Round, and drop the trailing zeros.";
    }
    binary {
        compare compare, "-1, 0 or 1 as the first is less, equal or greater, or a NaN if either is one.";
        compare_signal compare_signal, "Like compare(), but a quiet NaN signals too.";
        max max, "The greater, rounded. A number is preferred to a quiet NaN.";
        min min, "The lesser, rounded. A number is preferred to a quiet NaN.";
        max_mag max_magnitude, "The one that is further from zero, rounded.";
        min_mag min_magnitude, "The one that is nearer to zero, rounded.";
        next_toward next_toward, "The neighbour of the first that lies towards the second.";
        remainder_near remainder_near, "What is left after taking away the nearest multiple of the second.";
        logical_and and, "The digit-wise and of two numbers that consist of zeros and ones.";
        logical_or or, "The digit-wise or of two numbers that consist of zeros and ones.";
        logical_xor xor, "The digit-wise exclusive or of two numbers that consist of zeros and ones.";
        rotate rotate, "Rotate the digits within the precision, to the left for a positive count.";
        shift shift, "Shift the digits within the precision, to the left for a positive count.";
        scaleb scaleb, "Add the second to the exponent of the first.";
    }
    exact_binary {
        compare_total Decimal = |x, y| Number::from(x.compare_total(y)), "Compare representations, NaNs included.";
        compare_total_mag Decimal = |x, y| Number::from(x.compare_total_magnitudes(y)), "compare_total() without signs.";
        copy_sign Decimal = |x, y| x.with_sign(y.is_negative), "The first with the sign of the second, and not rounded.";
        same_quantum bool = Number::has_same_quantum, "Whether both have one exponent, or are NaNs, or are infinite.";
    }
    integral {
        to_integral round_to_integral_value, "Another name for to_integral_value().";
        to_integral_value round_to_integral_value, "Round to an integer, without signalling Inexact or Rounded.";
        to_integral_exact round_to_integral_exact, "Round to an integer, signalling Inexact and Rounded.";
    }
    unary_operators {
        __abs__ abs, "abs(x) in this context.";
        __neg__ minus, "-x in this context.";
        __pos__ plus, "+x in this context, which rounds it.";
    }
    binary_operators {
        __add__ add add, "x + y in this context.";
        __sub__ subtract subtract, "x - y in this context.";
        __mul__ multiply multiply, "x * y in this context.";
        __truediv__ divide divide, "x / y in this context.";
        __floordiv__ divide_int divide_integer, "x // y in this context, which rounds towards zero.";
        __mod__ remainder remainder, "x % y in this context, which has the sign of x.";
    }
}

#[builtin(IRREGULAR_DECIMAL_OPERATIONS)]
impl Decimal {
    /// Round or pad the number to the exponent of exp.
    #[signature(exp, rounding = None, context = None)]
    fn quantize(&self, vm: &Vm, exp: Operand, rounding: Option<&Value>, context: &Value) -> PyResult {
        apply_rounding(vm, rounding, context, |calculation| calculation.quantize(&self.number, &exp))
    }

    /// self * other + third, rounded only once.
    #[signature(other, third, context = None)]
    fn fma(&self, vm: &Vm, other: Operand, third: Operand, context: &Value) -> PyResult {
        Context::given(vm, context)?.fma(vm, Operand::from(&self.number), other, third)
    }

    #[symmetric]
    fn __divmod__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        match (Operand::of(left), Operand::of(right)) {
            (Some(left), Some(right)) => divmod(vm, &*Context::current(vm)?, &left, &right),
            _ => Ok(Value::not_implemented()),
        }
    }

    /// Return pow(self, value, mod).
    #[signature(value, r#mod = None, /)]
    fn __pow__(this: &Value, vm: &Vm, exponent: &Value, modulus: Option<&Value>) -> PyResult {
        power_operator(vm, this, exponent, modulus)
    }

    /// Return pow(value, self, mod).
    #[signature(value, r#mod = None, /)]
    fn __rpow__(this: &Value, vm: &Vm, base: &Value, modulus: Option<&Value>) -> PyResult {
        power_operator(vm, base, this, modulus)
    }
}

fn power_operator(vm: &Vm, base: &Value, exponent: &Value, modulus: Option<&Value>) -> PyResult {
    match (Operand::of(base), Operand::of(exponent), modulus.map(Operand::of)) {
        (Some(base), Some(exponent), modulus @ (None | Some(Some(_)))) => {
            power(vm, &*Context::current(vm)?, &base, &exponent, modulus.flatten().as_deref())
        }
        _ => Ok(Value::not_implemented()),
    }
}

fn expect_decimal<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Obj<Decimal>> {
    value.downcast().ok_or_else(|| error!(vm, TypeError, "argument must be a Decimal"))
}

#[builtin(IRREGULAR_CONTEXT_OPERATIONS)]
impl Context {
    /// Round or pad x to the exponent of y.
    fn quantize(&self, vm: &Vm, x: Operand, y: Operand) -> PyResult {
        self.apply(vm, |calculation| calculation.quantize(&x, &y))
    }

    /// x * y + z, rounded only once.
    fn fma(&self, vm: &Vm, x: Operand, y: Operand, z: Operand) -> PyResult {
        self.apply(vm, |calculation| calculation.fused_multiply_add(&x, &y, &z))
    }

    /// divmod(x, y) in this context.
    fn divmod(&self, vm: &Vm, x: Operand, y: Operand) -> PyResult {
        divmod(vm, self, &x, &y)
    }

    /// a ** b in this context. With modulo, all three are to be integers, and the result is exact.
    #[signature(a, b, modulo = None)]
    fn power(&self, vm: &Vm, a: Operand, b: Operand, modulo: Option<Operand>) -> PyResult {
        power(vm, self, &a, &b, modulo.as_deref())
    }

    /// Round x, and keep the sign of a zero or the signal of a NaN.
    fn _apply(&self, vm: &Vm, x: Operand) -> PyResult {
        self.apply(vm, |calculation| calculation.finish(x.clone()))
    }

    /// x as a Decimal, and not rounded.
    fn copy_decimal(&self, vm: &Vm, x: &Value) -> PyResult {
        if x.is_a::<Decimal>() { Ok(x.clone()) } else { Ok(Decimal::value(vm, vm.convert::<Operand>(x)?.clone())) }
    }

    /// x itself: there is only one encoding of each number.
    fn canonical(&self, vm: &Vm, x: &Value) -> PyResult {
        expect_decimal(vm, x).map(Obj::to_value)
    }

    /// True: there is only one encoding of each number.
    fn is_canonical(&self, vm: &Vm, x: &Value) -> PyResult<bool> {
        expect_decimal(vm, x).map(|_| true)
    }

    /// The base of the arithmetic, which is ten.
    fn radix(&self) -> Decimal {
        Number::from(10).into()
    }

    /// x as a string, as str() gives it.
    fn to_sci_string(&self, vm: &Vm, x: Operand) -> PyResult<Ref<Str>> {
        conversion::to_text(vm, &x, Notation::General, self.has_capitals.get())
    }

    /// x as a string in which any exponent is a multiple of three.
    fn to_eng_string(&self, vm: &Vm, x: Operand) -> PyResult<Ref<Str>> {
        conversion::to_text(vm, &x, Notation::Engineering, self.has_capitals.get())
    }
}
