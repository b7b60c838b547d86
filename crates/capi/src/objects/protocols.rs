//! The abstract protocols: numbers, sequences, mappings and iterators.

use crate::boundary::*;
use krait_runtime::class::slot;
use krait_runtime::ops::UnaryOp;
use krait_runtime::types::Integers;

macro_rules! operators {
    ($($name:ident $inplace:ident $op:ident,)*) => {
        c_api! { vm => $(
            fn $name(left: Arg, right: Arg) -> Value { vm.binary(BinaryOp::$op, &left, &right) }
            fn $inplace(left: Arg, right: Arg) -> Value { vm.binary(BinaryOp::$op.inplace(), &left, &right) }
        )* }
    };
}

operators! {
    PyNumber_Add PyNumber_InPlaceAdd Add,
    PyNumber_Subtract PyNumber_InPlaceSubtract Subtract,
    PyNumber_Multiply PyNumber_InPlaceMultiply Multiply,
    PyNumber_MatrixMultiply PyNumber_InPlaceMatrixMultiply MatrixMultiply,
    PyNumber_FloorDivide PyNumber_InPlaceFloorDivide FloorDivide,
    PyNumber_TrueDivide PyNumber_InPlaceTrueDivide TrueDivide,
    PyNumber_Remainder PyNumber_InPlaceRemainder Remainder,
    PyNumber_Lshift PyNumber_InPlaceLshift Lshift,
    PyNumber_Rshift PyNumber_InPlaceRshift Rshift,
    PyNumber_And PyNumber_InPlaceAnd And,
    PyNumber_Or PyNumber_InPlaceOr Or,
    PyNumber_Xor PyNumber_InPlaceXor Xor,
    PySequence_Concat PySequence_InPlaceConcat Add,
}

fn span(vm: &Vm, start: isize, stop: isize) -> Value {
    Slice::new(vm, start.into_value(vm), stop.into_value(vm), Value::none()).into()
}

c_api! { vm =>
    fn PyNumber_Divmod(left: Arg, right: Arg) -> Value { vm.divmod(&left, &right) }
    fn PyNumber_Power(base: Arg, exponent: Arg, modulus: Arg) -> Value { vm.power(&base, &exponent, &modulus) }

    fn PyNumber_InPlacePower(base: Arg, exponent: Arg, modulus: Arg) -> Value {
        if modulus.is_none() {
            vm.binary(BinaryOp::InplacePower, &base, &exponent)
        } else {
            vm.power(&base, &exponent, &modulus)
        }
    }

    fn PyNumber_Negative(number: Arg) -> Value { vm.unary(UnaryOp::Negative, &number) }
    fn PyNumber_Positive(number: Arg) -> Value { vm.unary(UnaryOp::Positive, &number) }
    fn PyNumber_Absolute(number: Arg) -> Value { vm.unary(UnaryOp::Absolute, &number) }
    fn PyNumber_Invert(number: Arg) -> Value { vm.unary(UnaryOp::Invert, &number) }

    fn PyNumber_Index(number: Arg) -> Value {
        if number.is_exactly::<Int>() { Ok(number.clone()) } else { Integers(vm).exact(&number) }
    }

    fn PyNumber_Long(number: Arg) -> Value { Int::convert(vm, &number) }
    fn PyNumber_Float(number: Arg) -> Value { Float::convert(vm, &number) }
    fn PyIndex_Check(object: Arg) -> bool { Ok(vm.is_index(&object)) }

    fn PyNumber_Check(object: Arg) -> bool {
        let converts = object.class().slot(slot::__int__).or(object.class().slot(slot::__float__)).is_some();
        Ok(converts || vm.is_index(&object) || object.is_a::<Complex>())
    }

    fn PyNumber_AsSsize_t(number: Arg, overflow: Option<Of<Type>>) -> isize {
        overflow.map_or_else(|| vm.to_clamped_isize(&number), |overflow| vm.to_index_sized(&number, overflow))
    }

    fn PyNumber_ToBase(number: Arg, base: u32) -> Ref<Str> {
        match base {
            10 => vm.repr(&Integers(vm).exact(&number)?),
            2 | 8 | 16 => Int::to_radix(vm, &vm.index(&number)?, base),
            _ => raise!(vm, SystemError, "PyNumber_ToBase: base must be 2, 8, 10 or 16"),
        }
    }

    fn PyObject_Size(object: Arg) -> usize { vm.len(&object) }
    fn PyObject_Length(object: Arg) -> usize { vm.len(&object) }
    fn PyObject_LengthHint(object: Arg, default: usize) -> usize { vm.length_hint(&object, default) }
    fn PyObject_GetItem(object: Arg, key: Arg) -> Value { vm.getitem(&object, &key) }
    fn PyObject_SetItem(object: Arg, key: Arg, value: Arg) -> () { vm.setitem(&object, &key, &value) }
    fn PyObject_DelItem(object: Arg, key: Arg) -> () { vm.delitem(&object, &key) }
    fn PyObject_GetIter(object: Arg) -> Value { vm.iter(&object) }
    fn PyObject_SelfIter(object: Arg) -> Value { Ok(object.clone()) }
    fn PyIter_Check(object: Arg) -> bool { Ok(vm.is_iterator(&object)) }
    fn PyIter_Next(iterator: Arg) -> Option<Value> { vm.next(&iterator) }
    fn PyIter_NextItem(iterator: Arg, item: *mut Ptr) -> bool { deliver(vm, item, vm.next(&iterator)) }

    fn PySequence_Check(object: Arg) -> bool { Ok(vm.is_sequence(&object)) }
    fn PySequence_Size(sequence: Arg) -> usize { vm.len(&sequence) }
    fn PySequence_Contains(sequence: Arg, item: Arg) -> bool { vm.contains(&sequence, &item) }
    fn PySequence_GetItem(sequence: Arg, index: isize) -> Value { vm.getitem(&sequence, &index.into_value(vm)) }

    fn PySequence_SetItem(sequence: Arg, index: isize, item: Arg) -> () {
        vm.setitem(&sequence, &index.into_value(vm), &item)
    }

    fn PySequence_DelItem(sequence: Arg, index: isize) -> () { vm.delitem(&sequence, &index.into_value(vm)) }

    fn PySequence_GetSlice(sequence: Arg, start: isize, stop: isize) -> Value {
        vm.getitem(&sequence, &span(vm, start, stop))
    }

    fn PySequence_Repeat(sequence: Arg, count: isize) -> Value {
        vm.binary(BinaryOp::Multiply, &sequence, &count.into_value(vm))
    }

    fn PySequence_List(iterable: Arg) -> Ref<List> { List::from_iterable(vm, &iterable) }
    fn PySequence_Tuple(iterable: Arg) -> Ref<Tuple> { Tuple::from_iterable(vm, &iterable) }

    fn PySequence_Fast(iterable: Arg, complaint: Utf8) -> Value {
        match &*iterable {
            sequence if sequence.is_exactly::<List>() || sequence.is_exactly::<Tuple>() => Ok(sequence.clone()),
            iterable if vm.is_iterable(iterable) => List::from_iterable(vm, iterable).map(Value::from),
            _ => raise!(vm, TypeError, "{complaint}"),
        }
    }

    fn PyMapping_Check(object: Arg) -> bool { Ok(vm.is_mapping(&object)) }
    fn PyMapping_Size(mapping: Arg) -> usize { vm.len(&mapping) }
    fn PyMapping_Keys(mapping: Arg) -> Ref<List> { vm.method_output_as_list(&mapping, name!(vm, "keys")) }
    fn PyMapping_Values(mapping: Arg) -> Ref<List> { vm.method_output_as_list(&mapping, name!(vm, "values")) }
    fn PyMapping_Items(mapping: Arg) -> Ref<List> { vm.method_output_as_list(&mapping, name!(vm, "items")) }
    fn PyMapping_GetItemString(mapping: Arg, key: Utf8) -> Value { vm.getitem(&mapping, &key.into_value(vm)) }

    fn PyMapping_GetOptionalItem(mapping: Arg, key: Arg, result: *mut Ptr) -> bool {
        deliver(vm, result, vm.getitem_opt(&mapping, &key))
    }
}
