//! `_pickle`: the native pickler and unpickler.

mod buffer;
mod dump;
mod hook;
mod load;
mod opcode;
mod registry;

pub use buffer::PickleBuffer;
use dump::Pickler;
use krait_runtime::prelude::*;
use load::Unpickler;
use std::cell::OnceCell;

pub static MODULES: &[&ModuleDef] = &[&module::MODULE];

const HIGHEST_PROTOCOL: u8 = 5;

struct ErrorClasses {
    base: Ref<Type>,
    pickling: Ref<Type>,
    unpickling: Ref<Type>,
}

impl ErrorClasses {
    fn of(vm: &Vm) -> PyResult<&Self> {
        let made = vm.state::<OnceCell<Self>>();
        if let Some(classes) = made.get() {
            return Ok(classes);
        }
        let base = Type::new_exception(vm, "_pickle.PickleError", &[Exception::class()], "Any failure of pickle.")?;
        let pickling = Type::new_exception(vm, "_pickle.PicklingError", &[&base], "An object cannot be pickled.")?;
        let unpickling = Type::new_exception(vm, "_pickle.UnpicklingError", &[&base], "A pickle cannot be read.")?;
        Ok(made.get_or_init(|| Self { base, pickling, unpickling }))
    }
}

#[cold]
fn pickling_error(vm: &Vm, message: impl std::fmt::Display) -> Error {
    ErrorClasses::of(vm).map_or_else(|error| error, |it| vm.error_with_message(&it.pickling, format_args!("{message}")))
}

#[cold]
fn unpickling_error(vm: &Vm, message: impl std::fmt::Display) -> Error {
    ErrorClasses::of(vm)
        .map_or_else(|error| error, |it| vm.error_with_message(&it.unpickling, format_args!("{message}")))
}

/// The native half of the pickle module.
#[builtin(module = "_pickle", classes(Pickler, Unpickler, PickleBuffer))]
pub mod module {
    /// Write an object to a binary file as a pickle.
    #[signature(obj, file, protocol = None, *, fix_imports = True, buffer_callback = None)]
    fn dump(
        vm: &Vm,
        obj: &Value,
        file: &Value,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Value>,
    ) -> PyResult<()> {
        let settings = dump::Settings::new(vm, Some(file), protocol, fix_imports, buffer_callback)?;
        dump::Saver::new(vm, &settings, &Default::default()).run(obj).map(drop)
    }

    /// Return the pickle of an object.
    #[signature(obj, protocol = None, *, fix_imports = True, buffer_callback = None)]
    fn dumps(
        vm: &Vm,
        obj: &Value,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Value>,
    ) -> PyResult<Ref<Bytes>> {
        let settings = dump::Settings::new(vm, None, protocol, fix_imports, buffer_callback)?;
        vm.new_bytes(&dump::Saver::new(vm, &settings, &Default::default()).run(obj)?)
    }

    /// Read one pickle from a binary file, and return its object. A pickle can run any code.
    #[signature(file, *, fix_imports = True, encoding = "ASCII", errors = "strict", buffers = None)]
    fn load(
        vm: &Vm,
        file: &Value,
        fix_imports: bool,
        encoding: &str,
        errors: &str,
        buffers: Option<&Value>,
    ) -> PyResult {
        let (file, settings) =
            (load::File::new(vm, file)?, load::Settings::new(vm, fix_imports, encoding, errors, buffers)?);
        load::Machine::new(vm, &settings, &Default::default(), load::Input::of_file(vm, &file)?).run()
    }

    /// Return the object of the pickle that some bytes begin with. A pickle can run any code.
    #[signature(data, /, *, fix_imports = True, encoding = "ASCII", errors = "strict", buffers = None)]
    fn loads(
        vm: &Vm,
        data: Buffer,
        fix_imports: bool,
        encoding: &str,
        errors: &str,
        buffers: Option<&Value>,
    ) -> PyResult {
        let settings = load::Settings::new(vm, fix_imports, encoding, errors, buffers)?;
        load::Machine::new(vm, &settings, &Default::default(), load::Input::of_bytes(vm, data)).run()
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let ErrorClasses { base, pickling, unpickling } = ErrorClasses::of(vm)?;
        [base, pickling, unpickling].into_iter().for_each(|class| module.add(vm, class.short_name(), class));
        registry::Registry::of(vm).map(drop)
    }
}
