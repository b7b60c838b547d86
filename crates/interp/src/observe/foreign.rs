//! Events that compiled extensions report of their own code.

use super::delivery::refuse_disabling;
use super::event::TOOL_COUNT;
use super::hooks::Hooks;
use super::{Event, Tools, is_on, set_on};
use krait_runtime::prelude::*;

/// Changes whenever [`tools_for`] may give something else. It is never zero.
pub fn version(vm: &Vm) -> u64 {
    vm.state::<Tools>().version.get() + 1
}

/// The tools of `sys.monitoring` that want the event, as bits.
pub fn tools_for(vm: &Vm, event: Event) -> u8 {
    let event = if matches!(event, Event::NativeReturn | Event::NativeRaise) { Event::Call } else { event };
    vm.state::<Tools>().requests.get().tools_for(event) & ((1 << TOOL_COUNT) - 1)
}

/// Calls back the tools in `recipients`, and removes those that disable the event.
pub fn report(vm: &Vm, event: Event, recipients: &mut u8, arguments: &[Value]) -> PyResult<()> {
    if !is_on(vm) {
        return Ok(());
    }
    let (tools, wanted) = (vm.state::<Tools>(), *recipients);
    set_on(vm, false);
    let outcome = (0..TOOL_COUNT).rev().filter(|tool| wanted & 1 << tool != 0).try_for_each(|tool| {
        let Some(callback) = tools.named[tool].callbacks[event as usize].get() else { return Ok(()) };
        if vm.call(&callback, arguments)?.same_word(&tools.disable.get()) {
            if event.bit() & Event::LOCAL == 0 {
                return Err(refuse_disabling(vm, &tools.named[tool], event));
            }
            *recipients &= !(1 << tool);
        }
        Ok(())
    });
    set_on(vm, tools.concern(vm.thread_state::<Hooks>()));
    outcome
}
