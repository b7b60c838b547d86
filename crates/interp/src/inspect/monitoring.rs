//! `sys.monitoring`: its tool registry and the numbers of its events. No events can be requested yet.

use krait_runtime::prelude::*;
use krait_runtime::types::SimpleNamespace;

const EVENTS: [&str; 19] = [
    "PY_START",
    "PY_RESUME",
    "PY_RETURN",
    "PY_YIELD",
    "CALL",
    "LINE",
    "INSTRUCTION",
    "JUMP",
    "BRANCH_LEFT",
    "BRANCH_RIGHT",
    "STOP_ITERATION",
    "RAISE",
    "EXCEPTION_HANDLED",
    "PY_UNWIND",
    "PY_THROW",
    "RERAISE",
    "C_RETURN",
    "C_RAISE",
    "BRANCH",
];

#[derive(Default)]
struct Tools([Field<Option<Ref<Str>>>; 6]);

fn tool(vm: &Vm, id: i32) -> PyResult<&Field<Option<Ref<Str>>>> {
    let found = usize::try_from(id).ok().and_then(|id| vm.state::<Tools>().0.get(id));
    found.ok_or_else(|| error!(vm, ValueError, "invalid tool {id} (must be between 0 and 5)"))
}

#[builtin(module = "sys.monitoring")]
pub mod definition {
    const DEBUGGER_ID: i32 = 0;
    const COVERAGE_ID: i32 = 1;
    const PROFILER_ID: i32 = 2;
    const OPTIMIZER_ID: i32 = 5;

    fn use_tool_id(vm: &Vm, tool_id: i32, name: Value) -> PyResult<()> {
        let Ok(name) = name.into_ref() else { raise!(vm, ValueError, "tool name must be a str") };
        if tool(vm, tool_id)?.is_some() {
            raise!(vm, ValueError, "tool {tool_id} is already in use");
        }
        tool(vm, tool_id).map(|tool| tool.set(Some(name)))
    }

    fn free_tool_id(vm: &Vm, tool_id: i32) -> PyResult<()> {
        tool(vm, tool_id).map(|tool| tool.set(None))
    }

    fn get_tool(vm: &Vm, tool_id: i32) -> PyResult<Option<Ref<Str>>> {
        tool(vm, tool_id).map(Field::get)
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let events = Dict::new(vm);
        EVENTS.iter().enumerate().for_each(|(bit, name)| events.define(vm, name, 1 << bit));
        events.define(vm, "NO_EVENTS", 0);
        module.add(vm, "events", SimpleNamespace::create(vm, events));
        for marker in ["DISABLE", "MISSING"] {
            module.add(vm, marker, vm.call(&Object::class().as_value(), &[])?);
        }
        Ok(())
    }
}
