//! Weak proxies, which pass every operation on to their referent. They have the layout of a weak reference.

use super::WeakRef;
use crate::object::weak;
use crate::ops::UnaryOp;
use crate::prelude::*;

/// Acts as an object without keeping it alive.
#[builtin(name = "weakref.ProxyType", export = "_PyWeakref_ProxyType", unhashable, bare, with(FORWARDED, OPERATORS))]
pub struct WeakProxy {
    reference: WeakRef,
}

/// Acts as a callable object without keeping it alive.
#[builtin(
    name = "weakref.CallableProxyType",
    export = "_PyWeakref_CallableProxyType",
    unhashable,
    with(FORWARDED, OPERATORS)
)]
pub struct CallableWeakProxy {
    reference: WeakRef,
}

/// The referent of a proxy, or any other value as it is.
fn unwrap(vm: &Vm, value: &Value) -> PyResult {
    let Some(proxy) = weak::as_reference(value).filter(|_| !value.is_a::<WeakRef>()) else { return Ok(value.clone()) };
    proxy.link.upgrade().ok_or_else(|| error!(vm, ReferenceError, "weakly-referenced object no longer exists"))
}

impl WeakProxy {
    /// `weakref.proxy`.
    pub fn create(vm: &Vm, referent: &Value, callback: Option<Value>) -> PyResult {
        let is_callable = vm.is_callable(referent);
        let class = if is_callable { CallableWeakProxy::class() } else { Self::class() };
        if let Some(shared) = weak::shared_reference(vm, referent, class).filter(|_| callback.is_none()) {
            return Ok(shared.into());
        }
        let reference = WeakRef::detached(callback);
        let proxy = if is_callable {
            CallableWeakProxy { reference }.into_value(vm)
        } else {
            Self { reference }.into_value(vm)
        };
        weak::as_reference(&proxy).map(|reference| weak::attach(vm, reference, referent)).transpose()?;
        Ok(proxy)
    }
}

#[builtin]
impl CallableWeakProxy {
    fn __call__(this: &Value, vm: &Vm, args: Args) -> PyResult {
        vm.call_args(&unwrap(vm, this)?, args)
    }
}

/// These take their receiver as a plain value, so both classes can use them.
impl CallableWeakProxy {
    const FORWARDED: crate::native::Members = WeakProxy::FORWARDED;
    const OPERATORS: crate::native::Members = WeakProxy::OPERATORS;
}

macro_rules! operators {
    ($($unary:ident $sign:ident),*; $($binary:ident $op:ident $inplace:ident $inplace_op:ident),*) => {
        #[builtin(OPERATORS)]
        impl WeakProxy {
            $(fn $unary(this: &Value, vm: &Vm) -> PyResult {
                vm.unary(UnaryOp::$sign, &unwrap(vm, this)?)
            })*

            $(#[symmetric]
            fn $binary(vm: &Vm, left: &Value, right: &Value) -> PyResult {
                vm.binary(BinaryOp::$op, &unwrap(vm, left)?, &unwrap(vm, right)?)
            }

            fn $inplace(this: &Value, vm: &Vm, other: &Value) -> PyResult {
                vm.binary(BinaryOp::$inplace_op, &unwrap(vm, this)?, &unwrap(vm, other)?)
            })*
        }
    };
}

operators! {
    __neg__ Negative, __pos__ Positive, __abs__ Absolute, __invert__ Invert;
    __add__ Add __iadd__ InplaceAdd, __sub__ Subtract __isub__ InplaceSubtract,
    __mul__ Multiply __imul__ InplaceMultiply, __matmul__ MatrixMultiply __imatmul__ InplaceMatrixMultiply,
    __truediv__ TrueDivide __itruediv__ InplaceTrueDivide, __floordiv__ FloorDivide __ifloordiv__ InplaceFloorDivide,
    __mod__ Remainder __imod__ InplaceRemainder, __pow__ Power __ipow__ InplacePower,
    __lshift__ Lshift __ilshift__ InplaceLshift, __rshift__ Rshift __irshift__ InplaceRshift,
    __and__ And __iand__ InplaceAnd, __or__ Or __ior__ InplaceOr, __xor__ Xor __ixor__ InplaceXor
}

#[builtin(FORWARDED)]
impl WeakProxy {
    fn __repr__(this: &Value, vm: &Vm) -> String {
        let referent =
            unwrap(vm, this).map(|object| format!("to '{}' at {:#x}", object.class().full_name(vm), object.id()));
        format!("<weakproxy at {:#x}; {}>", this.id(), referent.as_deref().unwrap_or("dead"))
    }

    fn __str__(this: &Value, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.str(&unwrap(vm, this)?)
    }

    fn __getattribute__(this: &Value, vm: &Vm, name: &Str) -> PyResult {
        vm.getattr(&unwrap(vm, this)?, name)
    }

    fn __setattr__(this: &Value, vm: &Vm, name: &Str, value: &Value) -> PyResult<()> {
        vm.setattr(&unwrap(vm, this)?, name, value)
    }

    fn __delattr__(this: &Value, vm: &Vm, name: &Str) -> PyResult<()> {
        vm.delattr(&unwrap(vm, this)?, name)
    }

    fn __compare__(this: &Value, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        vm.compare(&unwrap(vm, this)?, &unwrap(vm, other)?, op)
    }

    #[symmetric]
    fn __divmod__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        vm.divmod(&unwrap(vm, left)?, &unwrap(vm, right)?)
    }

    fn __bool__(this: &Value, vm: &Vm) -> PyResult<bool> {
        vm.is_true(&unwrap(vm, this)?)
    }

    fn __int__(this: &Value, vm: &Vm) -> PyResult {
        vm.call(&Int::class().as_value(), &[unwrap(vm, this)?])
    }

    fn __float__(this: &Value, vm: &Vm) -> PyResult {
        vm.call(&Float::class().as_value(), &[unwrap(vm, this)?])
    }

    fn __index__(this: &Value, vm: &Vm) -> PyResult {
        vm.index(&unwrap(vm, this)?)
    }

    fn __len__(this: &Value, vm: &Vm) -> PyResult<usize> {
        vm.len(&unwrap(vm, this)?)
    }

    fn __contains__(this: &Value, vm: &Vm, item: &Value) -> PyResult<bool> {
        vm.contains(&unwrap(vm, this)?, item)
    }

    fn __getitem__(this: &Value, vm: &Vm, key: &Value) -> PyResult {
        vm.getitem(&unwrap(vm, this)?, &unwrap(vm, key)?)
    }

    fn __setitem__(this: &Value, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        vm.setitem(&unwrap(vm, this)?, key, value)
    }

    fn __delitem__(this: &Value, vm: &Vm, key: &Value) -> PyResult<()> {
        vm.delitem(&unwrap(vm, this)?, key)
    }

    fn __iter__(this: &Value, vm: &Vm) -> PyResult {
        vm.iter(&unwrap(vm, this)?)
    }

    fn __next__(this: &Value, vm: &Vm) -> PyResult<Option<Value>> {
        let referent = unwrap(vm, this)?;
        if !vm.is_iterator(&referent) {
            raise!(vm, TypeError, "Weakref proxy referenced a non-iterator '{}' object", referent.type_name());
        }
        vm.next_or_stop(&referent)
    }

    fn __bytes__(this: &Value, vm: &Vm) -> PyResult {
        vm.call_method(&unwrap(vm, this)?, name!(vm, "__bytes__"), &[])
    }

    fn __reversed__(this: &Value, vm: &Vm) -> PyResult {
        vm.call_method(&unwrap(vm, this)?, name!(vm, "__reversed__"), &[])
    }
}
