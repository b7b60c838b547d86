//! What `_interpreters.new_config` describes.

use krait_runtime::types::SimpleNamespace;
use krait_runtime::{Isolation, prelude::*};

const SWITCHES: [&str; 6] = [
    "use_main_obmalloc",
    "allow_fork",
    "allow_exec",
    "allow_threads",
    "allow_daemon_threads",
    "check_multi_interp_extensions",
];
const LOCKS: [&str; 3] = ["default", "shared", "own"];

/// Sharing an allocator or a lock is recorded, and has no effect: every interpreter has its own.
#[derive(Clone, Copy)]
pub struct Settings {
    switches: [bool; SWITCHES.len()],
    lock: &'static str,
}

impl Settings {
    const ISOLATED: Self = Self { switches: [false, false, false, true, false, true], lock: "own" };
    const LEGACY: Self = Self { switches: [true, true, true, true, true, false], lock: "shared" };
    pub const MAIN: Self = Self { lock: "own", ..Self::LEGACY };

    pub fn named(vm: &Vm, name: &str) -> PyResult<Self> {
        Ok(match name {
            "" | "default" | "isolated" => Self::ISOLATED,
            "legacy" => Self::LEGACY,
            "empty" => Self { switches: Default::default(), lock: "default" },
            _ => raise!(vm, ValueError, "unsupported config name '{name}'"),
        })
    }

    /// From a name, or an object that has all the settings as attributes.
    pub fn from_value(vm: &Vm, value: Option<&Value>) -> PyResult<Self> {
        let Some(value) = value else { return Ok(Self::ISOLATED) };
        if let Some(name) = value.downcast::<Str>() {
            return Self::named(vm, name.utf8(vm)?);
        }
        let Some(attributes) =
            vm.getattr_opt(value, name!(vm, "__dict__"))?.and_then(|dict| dict.into_ref::<Dict>().ok())
        else {
            raise!(vm, TypeError, "bad config {}", vm.repr(value)?);
        };
        if let Some(missing) =
            SWITCHES.iter().chain(&["gil"]).find(|name| attributes.get_str(&vm.intern(name)).is_none())
        {
            raise!(vm, ValueError, "missing dict item {missing}");
        }
        Self::ISOLATED.overridden(vm, &attributes)
    }

    pub fn overridden(mut self, vm: &Vm, overrides: &Dict) -> PyResult<Self> {
        for (name, value) in overrides.iter() {
            let name = vm.str(&name)?.to_string();
            let bad_type = || error!(vm, TypeError, "invalid config type: {name}");
            if let Some(position) = SWITCHES.iter().position(|switch| *switch == name) {
                self.switches[position] = value.as_bool().ok_or_else(bad_type)?;
            } else if name == "gil" {
                let chosen = value.downcast::<Str>().ok_or_else(bad_type)?;
                let known = LOCKS.into_iter().find(|lock| chosen.text() == *lock);
                self.lock = known
                    .ok_or_else(|| error!(vm, ValueError, "unsupported interpreter config .gil value '{chosen}'"))?;
            } else {
                raise!(vm, ValueError, "config dict has an extra item ({name})");
            }
        }
        Ok(self)
    }

    pub fn to_value(self, vm: &Vm) -> Value {
        let attributes = Dict::new(vm);
        SWITCHES.into_iter().zip(self.switches).for_each(|(name, is_on)| attributes.define(vm, name, is_on));
        attributes.define(vm, "gil", self.lock);
        SimpleNamespace::create(vm, attributes)
    }

    /// CPython cannot give an interpreter an allocator of its own and yet let it load any extension.
    pub fn is_consistent(self) -> bool {
        let [shares_allocator, .., checks_extensions] = self.switches;
        shares_allocator || checks_extensions
    }

    pub fn isolation(self, id: i64) -> Isolation {
        let [_, allow_fork, allow_exec, allow_threads, allow_daemon_threads, check_multi_interp_extensions] =
            self.switches;
        Isolation { id, allow_fork, allow_exec, allow_threads, allow_daemon_threads, check_multi_interp_extensions }
    }
}
