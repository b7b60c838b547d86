//! Reading, writing and comparing the items of a view.

use crate::buffer::item::{Kind, Misfit, Scalar, read_bits, write_bits};
use crate::buffer::{Export, Order};
use crate::prelude::*;
use crate::types::resolve_index;
use krait_text::codec::Endian;

pub fn bare_format(format: &[u8]) -> &[u8] {
    format.strip_prefix(b"@").unwrap_or(format)
}

#[inline]
pub fn native_scalar(format: &[u8]) -> Option<Scalar> {
    if let [code] = bare_format(format) { Scalar::native(*code) } else { None }
}

#[inline]
pub fn scalar_of(vm: &Vm, window: &Export) -> PyResult<Scalar> {
    native_scalar(window.format()).filter(|scalar| scalar.size() == window.item_size()).ok_or_else(
        || match bare_format(window.format()) {
            [code] => error!(vm, NotImplementedError, "memoryview: format {} not supported", char::from(*code)),
            _ => error!(vm, NotImplementedError, "memoryview: unsupported format {}", Text::Latin1(window.format())),
        },
    )
}

#[inline]
pub fn position(vm: &Vm, window: &Export, dimension: usize, index: isize) -> PyResult<usize> {
    resolve_index(index, window.shape()[dimension] as usize)
        .ok_or_else(|| error!(vm, IndexError, "index out of bounds on dimension {}", dimension + 1))
}

#[inline]
pub fn load(vm: &Vm, window: &Export, indices: &[usize]) -> PyResult {
    scalar_of(vm, window)?.decode(vm, read_bits(window.item(indices), Endian::NATIVE))
}

/// Converting the value can run code that releases the view, so the window is not held meanwhile.
pub fn store(vm: &Vm, view: &super::MemoryView, indices: &[usize], value: &Value) -> PyResult<()> {
    let (scalar, code) =
        view.window(vm).and_then(|window| Ok((scalar_of(vm, &window)?, bare_format(window.format())[0])))?;
    let code = char::from(code);
    let bits = match scalar.encode(vm, value) {
        Ok(bits) => bits,
        Err(Misfit::Range) if code == 'f' => (vm.to_f64(value)? as f32).to_bits().into(),
        Err(Misfit::Raised(error)) if error.is::<TypeError>() => {
            raise!(vm, TypeError, "memoryview: invalid type for format '{code}'")
        }
        Err(Misfit::Raised(error)) if !error.is::<OverflowError>() && !error.is::<ValueError>() => return Err(error),
        Err(_) => {
            view.window(vm)?;
            raise!(vm, ValueError, "memoryview: invalid value for format '{code}'")
        }
    };
    let bytes = &mut [0; 8][..scalar.size()];
    write_bits(bytes, bits, Endian::NATIVE);
    view.window(vm)?.set_item(indices, bytes);
    Ok(())
}

/// The items that `indices` lead to, as nested lists.
pub fn nested_list(vm: &Vm, window: &Export, indices: &mut Vec<usize>) -> PyResult {
    let Some(&extent) = window.shape().get(indices.len()) else { return load(vm, window, indices) };
    if let ([(1..)], Some(bytes)) = (window.shape(), window.as_bytes(Order::C)) {
        return Ok(scalar_of(vm, window)?.decode_all(vm, bytes)?.into());
    }
    let list = List::with_capacity(vm, extent as usize)?;
    for index in 0..extent as usize {
        indices.push(index);
        list.push(vm, nested_list(vm, window, indices)?)?;
        indices.pop();
    }
    Ok(list.into())
}

/// Nothing after an empty dimension matters.
pub fn have_same_shape(left: &Export, right: &Export) -> bool {
    let pairs = left.shape().iter().zip(right.shape());
    left.shape().len() == right.shape().len()
        && pairs.take_while(|&(&left, &right)| left != 0 || right != 0).all(|(left, right)| left == right)
}

/// Turns an item's bytes into a value, through `struct` unless the format is a native one.
enum Unpacker {
    Native(Scalar),
    Method(Value),
}

impl Unpacker {
    fn new(vm: &Vm, window: &Export) -> PyResult<Self> {
        scalar_of(vm, window).map(Self::Native).or_else(|_| {
            let compiled = vm.call(&vm.import_from("struct", "Struct")?, &[vm.new_bytes(window.format())?.into()])?;
            vm.getattr(&compiled, name!(vm, "unpack_from")).map(Self::Method)
        })
    }

    fn unpack(&self, vm: &Vm, item: &[u8]) -> PyResult {
        let fields = match self {
            Self::Native(scalar) => return scalar.decode(vm, read_bits(item, Endian::NATIVE)),
            Self::Method(method) => vm.call(method, &[vm.new_bytes(item)?.into()])?,
        };
        Ok(if let Some([only]) = fields.downcast::<Tuple>().map(|fields| &fields[..]) { only.clone() } else { fields })
    }
}

/// Items of a format that `struct` does not know are unequal to everything.
pub fn are_equal(vm: &Vm, left: &Export, right: &Export) -> PyResult<bool> {
    if !have_same_shape(left, right) {
        return Ok(false);
    }
    let (Ok(first), Ok(second)) = (Unpacker::new(vm, left), Unpacker::new(vm, right)) else { return Ok(false) };
    if let (Unpacker::Native(first), Unpacker::Native(second)) = (&first, &second)
        && first == second
        && !matches!(first.kind, Kind::Float | Kind::Bool)
        && let (Some(left), Some(right)) = (left.as_bytes(Order::C), right.as_bytes(Order::C))
    {
        return Ok(left == right);
    }
    for (left, right) in left.items(Order::C).zip(right.items(Order::C)) {
        if !vm.compare_bool(&first.unpack(vm, left)?, &second.unpack(vm, right)?, CompareOp::Eq)? {
            return Ok(false);
        }
    }
    Ok(true)
}
