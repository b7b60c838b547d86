//! `sys.monitoring`.

use super::event::TOOL_COUNT;
use super::{Event, Tools};
use crate::unit::Unit;
use krait_runtime::prelude::*;
use krait_runtime::types::SimpleNamespace;

const BOTH_WAYS: [Event; 2] = [Event::BranchLeft, Event::BranchRight];

fn tool_index(vm: &Vm, id: i32) -> PyResult<usize> {
    let index = usize::try_from(id).ok().filter(|&index| index < TOOL_COUNT);
    index.ok_or_else(|| error!(vm, ValueError, "invalid tool {id} (must be between 0 and 5)"))
}

fn as_code<'a>(vm: &Vm, code: &'a Value) -> PyResult<&'a Obj<Code>> {
    code.downcast().ok_or_else(|| error!(vm, TypeError, "code must be a code object"))
}

/// Checks a tool's request for some of the `allowed` events, and gives it without those that others stand for.
fn checked_request(vm: &Vm, tool_id: i32, event_set: i32, allowed: u32) -> PyResult<(usize, u32)> {
    let (tool, mut events) = (tool_index(vm, tool_id)?, event_set.cast_unsigned());
    let results = Event::set(&[Event::NativeReturn, Event::NativeRaise]);
    if event_set >= 0 && events & results != 0 {
        if !events & (results | Event::Call.bit()) != 0 {
            raise!(vm, ValueError, "cannot set C_RETURN or C_RAISE events independently");
        }
        events &= !results;
    }
    if events & Event::Branch.bit() != 0 {
        events = events & !Event::Branch.bit() | Event::set(&BOTH_WAYS);
    }
    if events & !allowed != 0 {
        raise!(
            vm,
            ValueError,
            "invalid {}event set {event_set:#x}",
            if allowed == Event::LOCAL { "local " } else { "" }
        );
    }
    if vm.state::<Tools>().named[tool].name.is_none() {
        raise!(vm, ValueError, "tool {tool_id} is not in use");
    }
    Ok((tool, events))
}

fn clear(vm: &Vm, tool: usize) -> PyResult<()> {
    let tools = vm.state::<Tools>();
    let codes = Vec::from_iter(tools.singled_out.borrow().values().cloned());
    codes.iter().try_for_each(|code| tools.request_locally(vm, code, tool, 0))?;
    tools.request(tool, 0);
    tools.apply(vm);
    tools.named[tool].callbacks.iter().for_each(|callback| callback.set(None));
    Ok(())
}

/// Calls tools back at the events that they ask for.
#[builtin(module = "sys.monitoring")]
pub mod definition {
    const DEBUGGER_ID: i32 = 0;
    const COVERAGE_ID: i32 = 1;
    const PROFILER_ID: i32 = 2;
    const OPTIMIZER_ID: i32 = 5;

    /// Claim an identifier for a tool.
    fn use_tool_id(vm: &Vm, tool_id: i32, name: Value) -> PyResult<()> {
        let tool = &vm.state::<Tools>().named[tool_index(vm, tool_id)?];
        let Ok(name) = name.into_ref() else { raise!(vm, ValueError, "tool name must be a str") };
        if tool.name.is_some() {
            raise!(vm, ValueError, "tool {tool_id} is already in use");
        }
        tool.name.set(Some(name));
        Ok(())
    }

    /// Withdraw all of a tool's events and callbacks.
    fn clear_tool_id(vm: &Vm, tool_id: i32) -> PyResult<()> {
        clear(vm, tool_index(vm, tool_id)?)
    }

    /// Clear a tool, and give its identifier up.
    fn free_tool_id(vm: &Vm, tool_id: i32) -> PyResult<()> {
        let tool = tool_index(vm, tool_id)?;
        clear(vm, tool).map(|()| vm.state::<Tools>().named[tool].name.set(None))
    }

    /// Return the name of the tool that has an identifier, or None.
    fn get_tool(vm: &Vm, tool_id: i32) -> PyResult<Option<Ref<Str>>> {
        Ok(vm.state::<Tools>().named[tool_index(vm, tool_id)?].name.get())
    }

    /// Set a tool's function for one event, and return the one that it had.
    fn register_callback(vm: &Vm, tool_id: i32, event: i32, func: Value) -> PyResult<Option<Value>> {
        let callbacks = &vm.state::<Tools>().named[tool_index(vm, tool_id)?].callbacks;
        if event.count_ones() != 1 {
            raise!(vm, ValueError, "The callback can only be set for one event at a time");
        }
        let Some(&chosen) = Event::ALL.get(event.trailing_zeros() as usize) else {
            raise!(vm, ValueError, "invalid event {event}");
        };
        vm.audit("sys.monitoring.register_callback", || (&func,))?;
        let func = func.unless_none();
        if chosen == Event::Branch {
            BOTH_WAYS.iter().for_each(|&way| callbacks[way as usize].set(func.clone()));
        }
        Ok(callbacks[chosen as usize].replace(func))
    }

    /// Return the events that a tool wants from all code.
    fn get_events(vm: &Vm, tool_id: i32) -> PyResult<u32> {
        Ok(vm.state::<Tools>().requests.get().0[tool_index(vm, tool_id)?])
    }

    /// Set the events that a tool wants from all code.
    fn set_events(vm: &Vm, tool_id: i32, event_set: i32) -> PyResult<()> {
        let (tools, (tool, events)) =
            (vm.state::<Tools>(), checked_request(vm, tool_id, event_set, Event::set(Event::ALL))?);
        tools.request(tool, events);
        tools.apply(vm);
        Ok(())
    }

    /// Return the events that a tool wants from one code object in particular.
    fn get_local_events(vm: &Vm, tool_id: i32, code: &Value) -> PyResult<u32> {
        let (code, tool) = (as_code(vm, code)?, tool_index(vm, tool_id)?);
        Ok(Unit::existing(code).and_then(|unit| unit.observed.get()).map_or(0, |it| it.local_requests().0[tool]))
    }

    /// Set the events that a tool wants from one code object in particular.
    fn set_local_events(vm: &Vm, tool_id: i32, code: &Value, event_set: i32) -> PyResult<()> {
        let (tools, code) = (vm.state::<Tools>(), as_code(vm, code)?);
        let (tool, events) = checked_request(vm, tool_id, event_set, Event::LOCAL)?;
        tools.request_locally(vm, code, tool, events).map(|()| tools.apply(vm))
    }

    /// Enable again the events that callbacks have disabled.
    fn restart_events(vm: &Vm) {
        let tools = vm.state::<Tools>();
        tools.restarts.update(|count| count + 1);
        tools.version.update(|version| version + 1);
        tools.apply(vm);
    }

    /// Return the tools, as bits, that want each event from all code.
    fn _all_events(vm: &Vm) -> Ref<Dict> {
        let (requests, wanted) = (vm.state::<Tools>().requests.get(), Dict::new(vm));
        for &event in Event::ALL.iter().filter(|&&event| requests.tools_for(event) != 0) {
            wanted.define(vm, event.name(), u32::from(requests.tools_for(event)));
        }
        wanted
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let (tools, events) = (vm.state::<Tools>(), Dict::new(vm));
        Event::ALL.iter().for_each(|event| events.define(vm, event.name(), event.bit()));
        events.define(vm, "NO_EVENTS", 0);
        module.add(vm, "events", SimpleNamespace::create(vm, events));
        for (name, marker) in [("DISABLE", &tools.disable), ("MISSING", &tools.missing)] {
            marker.set(vm.call(&Object::class().as_value(), &[])?);
            module.add(vm, name, marker.get());
        }
        Ok(())
    }
}
