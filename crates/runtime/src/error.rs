//! A raised exception on its way up the Rust stack.

use crate::prelude::*;

pub type PyResult<T = Value> = Result<T, Error>;

/// Dropping it handles the exception.
#[derive(Clone)]
#[repr(transparent)]
pub struct Error(Ref<BaseException>);

impl Error {
    /// Continues an exception as it is. [`Vm::raise`] also records its context.
    #[inline]
    pub fn resume(exception: Ref<BaseException>) -> Self {
        Self(exception)
    }

    /// Whether `except T` would catch it.
    #[inline]
    pub fn is<T: Class>(&self) -> bool {
        self.0.class().derives_from::<T>()
    }

    #[inline]
    pub fn exception(&self) -> &Ref<BaseException> {
        &self.0
    }

    #[inline]
    pub fn into_exception(self) -> Ref<BaseException> {
        self.0
    }

    /// As in `raise self from cause`, inside the handler of `cause`.
    pub fn caused_by(self, cause: Self) -> Self {
        self.0.context.set(Some(cause.0.clone()));
        self.0.cause.set(Some(cause.0));
        self.0.suppress_context.set(true);
        self
    }

    /// As if raised while `context` was being handled.
    pub fn during(self, context: Self) -> Self {
        self.0.chain_to(context.0);
        self
    }

    /// Turns an exception of class `T` into `None`, and lets any other go on.
    pub fn catch<T: Class, V>(self) -> PyResult<Option<V>> {
        if self.is::<T>() { Ok(None) } else { Err(self) }
    }
}

impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let message = Vm::current().str(self.0.as_value()).map(|text| text.to_string()).unwrap_or_default();
        write!(formatter, "{}: {message}", self.0.class().name())
    }
}

/// Makes an exception of a built-in class, with a formatted message.
#[macro_export]
macro_rules! error {
    ($vm:expr, $class:ty, $($message:tt)+) => {
        $vm.error_with_message(<$class as $crate::Class>::class(), format_args!($($message)+))
    };
}

/// Returns [`error!`] from the enclosing function.
#[macro_export]
macro_rules! raise {
    ($($arguments:tt)+) => {
        return Err($crate::error!($($arguments)+))
    };
}

impl Vm {
    /// Starts raising `exception`: the one being handled becomes its context.
    pub fn raise(&self, exception: Ref<BaseException>) -> Error {
        if let Some(handled) = self.handled_exception() {
            exception.chain_to(handled);
        }
        Error(exception)
    }

    /// Raises `class(*arguments)`, or whatever that call raises.
    #[cold]
    pub fn new_error(&self, class: &Type, arguments: &[Value]) -> Error {
        match BaseException::instantiate(self, class, arguments) {
            Ok(exception) => self.raise(exception),
            Err(error) => error,
        }
    }

    #[cold]
    pub fn error_with_message(&self, class: &Type, message: std::fmt::Arguments) -> Error {
        // Most messages fit, which spares growing it piece by piece.
        let mut text = String::with_capacity(120);
        _ = std::fmt::Write::write_fmt(&mut text, message);
        self.new_error(class, &[text.into_value(self)])
    }

    #[cold]
    pub fn memory_error(&self) -> Error {
        self.check_stop().err().unwrap_or_else(|| self.new_error(MemoryError::class(), &[]))
    }

    #[cold]
    pub fn key_error(&self, key: &Value) -> Error {
        self.new_error(KeyError::class(), std::slice::from_ref(key))
    }

    /// [`Self::write_unraisable`] with the message "Exception ignored while `activity` `object!r`".
    #[cold]
    pub fn write_unraisable_about(&self, error: Error, activity: &str, object: &Value) {
        let shown = self.repr(object).map_or("<object repr() failed>".to_owned(), |shown| shown.to_string());
        self.write_unraisable(error, Some(&format!("Exception ignored while {activity} {shown}")), None);
    }

    /// Reports an exception that has nowhere to go, through `sys.unraisablehook`.
    #[cold]
    pub fn write_unraisable(&self, error: Error, message: Option<&str>, object: Option<&Value>) {
        if !self.postpone_stop(&error) && !self.interpreter().is_dismantled.get() {
            (self.hooks().write_unraisable)(self, error, message, object);
        }
    }
}
