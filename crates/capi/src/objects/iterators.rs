//! Iterators and generators.

use crate::boundary::*;
use crate::c_data::store;
use krait_interp::generator::{self, Outcome};
use krait_runtime::class::slot;
use krait_runtime::types::{CallableIterator, SequenceIterator};

c_api! { vm =>
    fn PyObject_GetIter(object: Arg) -> Value { vm.iter(&object) }
    fn PyObject_GetAIter(object: Arg) -> Value { vm.call_with(&vm.builtin("aiter")?, &[&object]) }
    fn PyObject_SelfIter(object: Arg) -> Value { Ok(object.clone()) }
    fn PyIter_Check(object: Arg) -> bool { Ok(vm.is_iterator(&object)) }
    fn PyAIter_Check(object: Arg) -> bool { Ok(object.class().slot(slot::__anext__).is_some()) }
    fn PyIter_Next(iterator: Arg) -> Option<Value> { vm.next(&iterator) }

    fn PyIter_NextItem(iterator: Arg, item: *mut Ptr) -> bool {
        store(item, null_mut());
        if !vm.is_iterator(&iterator) {
            raise!(vm, TypeError, "expected an iterator, got '{}'", iterator.type_name());
        }
        deliver(vm, item, vm.next(&iterator))
    }

    /// Gives whether the result was yielded rather than returned.
    fn PyIter_Send(iterator: Arg, sent: Arg, result: *mut Ptr) -> bool {
        *result = null_mut();
        let outcome = generator::send(vm, &iterator, sent.clone())?;
        let has_yielded = matches!(outcome, Outcome::Yielded(_));
        let (Outcome::Yielded(value) | Outcome::Returned(value)) = outcome;
        *result = value.to_c(vm);
        Ok(has_yielded)
    }

    fn PySeqIter_New(sequence: Arg) -> Value {
        if !vm.is_sequence(&sequence) {
            return Err(bad_call(vm));
        }
        Ok(SequenceIterator::new(sequence.clone()).into_value(vm))
    }

    fn PyCallIter_New(callable: Arg, sentinel: Arg) -> Value {
        Ok(CallableIterator::new(callable.clone(), sentinel.clone()).into_value(vm))
    }

    fn PyGen_GetCode(generator: Arg) -> Value { vm.getattr(&generator, name!(vm, "gi_code")) }

    fn _PyGen_FetchStopIterationValue(result: *mut Ptr) -> () {
        *result = vm.pending_exception.take().map_or(Ok(Value::none()), generator::stop_value)?.to_c(vm);
        Ok(())
    }

    fn _PyGen_SetStopIterationValue(value: Arg) -> c_int {
        set_pending(vm, generator::stop_with(vm, value.clone()));
        Ok(0)
    }
}
