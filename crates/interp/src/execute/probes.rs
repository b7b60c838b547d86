//! The probes of observed code, and crossing between it and ordinary code.

use super::calls::{ANY, with_operands};
use super::*;
use crate::frame::retain;
use crate::generator::{self, Body};
use crate::observe::{self, Event, ProbeSite};
use crate::operations::classes::Receiverless;
use crate::sites::{CallSite, OperationSite};
use krait_bytecode::Opcode;

pub fn initial_probe(probe: &Instruction) -> Handler {
    match probe.probe_site().and_then(|site| site.event) {
        None => checkpoint,
        Some(Event::Line) => line_probe,
        Some(_) => any_probe,
    }
}

handlers! {
    /// Each step leaves the frame's position at itself, so the next can tell where it was reached from.
    fn any_probe(m) {
        if m.pc.seen[0].get() != 0 {
            return m.defer(report);
        }
        m.frame.set_position(m.pc);
        m.next()
    }

    fn line_probe(m) {
        if m.pc.seen[0].get() != 0 && begins_line(m.pc, m.frame) { m.defer(report) } else { m.next() }
    }

    fn swap(m) {
        let (first, second) = (m.a(), m.b::<false>());
        (*m.frame.register(m.pc.a), *m.frame.register(m.pc.b)) = (second, first);
        m.next()
    }
}

#[inline(never)]
fn begins_line(probe: &Instruction, frame: Activation) -> bool {
    frame.unit().observed.get().is_some_and(|it| it.begins_line(frame.code(), frame.position().offset, probe.offset))
}

impl<'a> Machine<'a> {
    /// Moves a frame that is at an ordinary instruction to the observed code, if tools want that and it can cross here.
    pub(super) unsafe fn cross(self, has_jumped: bool) -> Option<&'a Instruction> {
        let (unit, observed) = (self.frame.unit(), observe::wanted(self.vm, self.frame)?);
        let crossing = observed.crossing_at(unit.index_of(self.pc), has_jumped)?;
        unsafe {
            let stack = Vec::from_iter(crossing.stack.iter().map(|&source| self.frame.take(source)));
            (unit.variables as usize..).zip(stack).for_each(|(home, value)| *self.frame.register(home) = value);
        }
        Some(observed.start_of(crossing.step))
    }

    unsafe fn copy_of(self, source: Source) -> Option<Value> {
        unsafe { Value::from_nullable(retain(self.frame.read(source))) }
    }

    /// Reports the call that the next instruction makes. Unless it is of a Python function, makes it too, and reports
    /// how it ends.
    unsafe fn report_call(self) -> PyResult<&'a Instruction> {
        let (vm, call) = (self.vm, Self { pc: unsafe { self.ahead(1) }, ..self });
        let sources = call.pc.operands();
        let operand = |index: usize| sources.get(index).and_then(|&source| unsafe { self.copy_of(source) });
        let operation = (call.pc.op == Op::Operation).then(|| unsafe { call.pc.site::<OperationSite>() });
        let (mut callee, mut receiver) = (operand(0).unwrap_or_default(), None);
        let (first, is_python) = match operation {
            None => {
                (callee, receiver) = match (callee.exact::<Receiverless>(), operand(1)) {
                    (Some(wrapper), _) => (wrapper.callee.clone(), None),
                    (None, receiver) => (callee, receiver),
                };
                if let Some(method) = callee.exact::<BoundMethod>().filter(|_| receiver.is_none()) {
                    (callee, receiver) = (method.function.clone(), Some(method.receiver.clone()));
                }
                (receiver.clone().or_else(|| operand(2)), callee.is_exactly::<Function>())
            }
            Some(site) if site.opcode == Opcode::LoadSuperAttr => (operand(1).filter(|_| site.arg & 2 != 0), false),
            Some(_) => {
                let (Source::Owned(register), Some(starred)) = (sources[2], operand(2).filter(|it| vm.is_iterable(it)))
                else {
                    return Ok(call.pc);
                };
                let arguments = Tuple::from_iterable(vm, &starred)?;
                unsafe { release(self.frame.register(register).replace(arguments.to_value().into_raw())) };
                (arguments.first().cloned(), callee.is_exactly::<Function>() || callee.is_exactly::<BoundMethod>())
            }
        };
        let details = [callee, first.unwrap_or_else(|| observe::missing(vm))];
        observe::report_probe(vm, self.frame, self.pc, Event::Call, &details)?;
        if is_python {
            return Ok(call.pc);
        }
        self.frame.set_position(call.pc);
        unsafe {
            let result = with_operands::<ANY, _>(self.frame, &sources, |values| {
                let Some(site) = operation else {
                    let names = call.pc.site::<CallSite>().names.as_ref().map(|names| &***names);
                    return match (&receiver, Args::with_names(&values[2..], names)) {
                        (Some(receiver), args) => vm.call_with_first(&details[0], receiver, args),
                        (None, args) => vm.call_args(&details[0], args),
                    };
                };
                (site.operation)(vm, self.frame, site.arg, values)
            });
            let event = if result.is_ok() { Event::NativeReturn } else { Event::NativeRaise };
            observe::report_probe(vm, self.frame, self.pc, event, &details)?;
            call.complete_call(result?)
        }
    }

    /// Does the work of the `ForIter` or `Send` that follows, so as to report the `StopIteration` that it swallows.
    unsafe fn report_exhaustion(self) -> PyResult<&'a Instruction> {
        unsafe {
            let m = Self { pc: self.ahead(1), ..self };
            let (iterator, is_send) = (m.a().borrow(), m.pc.op == Op::Send);
            if is_send && Body::of_delegate(&iterator).is_some() {
                return Ok(m.pc);
            }
            m.frame.set_position(m.pc);
            let sent = if is_send { Value::from_raw(m.frame.take(m.pc.source_b())) } else { Value::none() };
            let result = match generator::advance(m.vm, &iterator, sent) {
                Ok(Some(item)) => return m.complete(item),
                Ok(None) => Value::none(),
                Err(error) if error.is::<StopIteration>() => {
                    generator::stop_value(observe::report_exception(m.vm, m.frame, Event::Raise, m.pc.offset, error))?
                }
                Err(error) => return Err(error),
            };
            if is_send {
                m.complete(result)?;
            }
            Ok(m.ahead(m.pc.data as isize))
        }
    }
}

steps! {
    fn report(m) {
        let site = m.pc.site::<ProbeSite>();
        let Some(event) = site.event.filter(|_| observe::is_on(m.vm)) else { return Ok(m.ahead(1)) };
        let detail = match event {
            Event::Call => return m.report_call(),
            Event::Raise => return m.report_exhaustion(),
            Event::Return | Event::Yield => Some(m.copy_of(m.pc.source_a()).unwrap_or_default()),
            Event::Jump | Event::BranchLeft | Event::BranchRight => Some((2 * site.destination).into_value(m.vm)),
            Event::StopIteration => match (m.copy_of(Source::Borrowed(m.pc.a - 1)), m.copy_of(m.pc.source_a())) {
                (Some(delegate), Some(result)) if Body::of_delegate(&delegate).is_some() => {
                    Some(m.vm.call(&StopIteration::class().as_value(), result.unless_none().as_slice())?)
                }
                _ => return Ok(m.ahead(1)),
            },
            _ => None,
        };
        observe::report_probe(m.vm, m.frame, m.pc, event, detail.as_slice())?;
        // A tool may have made the frame jump.
        Ok(if std::ptr::eq(m.frame.position(), m.pc) { m.ahead(1) } else { m.frame.position() })
    }

    fn checkpoint(m) {
        m.vm.poll()?;
        let (unit, is_wanted) = (m.frame.unit(), observe::wanted(m.vm, m.frame).is_some() && observe::is_on(m.vm));
        Ok(match unit.observed.get().filter(|_| m.pc.c != 0 && !is_wanted) {
            Some(observed) => &unit.instructions[observed.ordinary_target(m.pc.site::<ProbeSite>().step)],
            None => m.ahead(1),
        })
    }
}

/// The handler of each instruction of an armed unit, but for its entry points.
pub unsafe fn armed(pc: &Instruction, frame: Activation, vm: &Vm) -> RawValue {
    #[inline(never)]
    unsafe fn try_crossing<'a>(pc: &'a Instruction, frame: Activation, vm: &'a Vm) -> Option<&'a Instruction> {
        let before = unsafe { Machine { pc, frame, vm }.ahead(-1) };
        // Compiled code leaves a frame's position at the instruction that comes next.
        if std::ptr::eq(frame.position(), pc) {
            frame.set_position(before);
        }
        let has_jumped = !std::ptr::eq(frame.position(), before) || before.op == Op::Jump;
        if observe::wanted(vm, frame).is_none() {
            set_armed(frame.unit(), false);
        }
        let next = observe::is_on(vm).then(|| unsafe { Machine { pc, frame, vm }.cross(has_jumped) }).flatten();
        if next.is_none() {
            frame.set_position(pc);
        }
        next
    }
    unsafe {
        match try_crossing(pc, frame, vm) {
            Some(next) => dispatch::jump_to(next, frame, vm),
            None => initial_handler(pc)(pc, frame, vm),
        }
    }
}
