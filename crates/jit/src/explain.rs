//! What `krait --explain` shows of each compilation.
#![allow(unsafe_code)]

use crate::compiled::Site;
use crate::ir::*;
use crate::x64::{Output, stubs};
use crate::{helpers, kinds};
use krait_interp::frame::Activation;
use krait_interp::listing;
use krait_runtime::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

/// One attempt to compile an entry point.
#[derive(Default)]
pub struct Compilation {
    pub function: String,
    pub line: i32,
    pub is_function_start: bool,
    /// With what the interpreter had seen by then.
    pub register_code: String,
    /// This and the rest are empty if the compiler refused.
    pub graph: String,
    pub code: Vec<u8>,
    /// What starts at each offset in the code, in order.
    pub notes: Vec<(usize, String)>,
    /// The names of addresses that the code holds.
    pub symbols: HashMap<u64, String>,
    /// The names of the functions that it calls directly, by the offset after the call.
    pub callees: HashMap<u64, String>,
    /// How often it was left, by reason, function and line.
    pub exits: BTreeMap<(Reason, String, i32), u64>,
    pub is_withdrawn: bool,
}

/// Records the compilations of code that runs under some globals.
pub(crate) struct Explainer {
    /// Only compared.
    pub globals: *const Obj<Dict>,
    pub compilations: Vec<Compilation>,
    /// The indices of those whose code has not been replaced, by its address.
    pub installed: HashMap<usize, usize>,
}

impl Explainer {
    pub fn at(&mut self, address: usize) -> Option<&mut Compilation> {
        self.compilations.get_mut(*self.installed.get(&address)?)
    }

    pub fn begin(&self, vm: &Vm, frame: Activation) -> Option<Compilation> {
        std::ptr::eq(&**frame.as_ref().globals(), self.globals).then(|| Compilation {
            function: frame.code().qualname.to_string(),
            line: frame.as_ref().line().unwrap_or(frame.code().first_line),
            is_function_start: std::ptr::eq(frame.position(), frame.unit().first),
            register_code: listing::instructions(vm, frame.code(), frame.unit()),
            ..Compilation::default()
        })
    }

    /// Takes the address of whatever has just been compiled, and its record if it has one.
    pub fn end(&mut self, address: Option<usize>, compilation: Option<Compilation>) {
        if let Some(address) = address {
            self.installed.remove(&address);
            self.installed.extend(compilation.as_ref().map(|_| (address, self.compilations.len())));
        }
        self.compilations.extend(compilation);
    }
}

impl Reason {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Unreached => "the instruction had never run when it was compiled",
            Self::Type => "a value was not of the kind that had been seen",
            Self::Overflow => "the quick form of the arithmetic could not give the result",
            Self::Bounds => "an index was out of range",
            Self::FloatRange => "a float was, or had to be, in a box",
            Self::LoopEntry => "a variable entered a loop with another type than it has inside",
            Self::Globals => "the code ran under other globals",
            Self::Transfer => "the interpreter does this better, or has other compiled code for it",
            Self::StackSpace => "a stack had too little room",
            Self::Exception => "a call raised an exception",
            Self::Inspection => "something asked for the frame",
            Self::Invalidation => "an assumption about a class, a global or a function was withdrawn",
        }
    }
}

impl Compilation {
    /// `starts` has the offset in the code of each node that was emitted.
    pub(crate) fn describe(&mut self, vm: &Vm, graph: &Graph, output: &Output, starts: &[(Id, usize)]) {
        let printer = Printer { vm, graph };
        for &block in &graph.order {
            let Block { phis, nodes, loop_end } = &graph.blocks[block.index()];
            _ = writeln!(self.graph, "  b{}:{}", block.0, if loop_end.is_some() { " (a loop)" } else { "" });
            for &id in phis.iter().chain(nodes) {
                let exit = graph[id].exit.map(|(state, reason)| printer.exit(state, reason));
                let row = format!("    {:<52} {}", printer.node(id), exit.unwrap_or_default());
                _ = writeln!(self.graph, "{}", row.trim_end());
            }
        }
        self.code = output.code[..output.data_start].to_vec();
        self.notes = starts.iter().map(|&(id, offset)| (offset, printer.node(id))).collect();
        self.notes.push((output.rare_start, "rare paths".into()));
        let constants = (0..graph.nodes.len() as u32).map(Id).filter(|&id| !graph[id].ty.may_be(kinds::NUMBER));
        self.symbols.extend(constants.filter_map(|id| Some((graph.word(id)?, printer.operand(id)))));
        self.symbols.remove(&0);
        let functions = helpers::names().chain(stubs::names());
        self.symbols.extend(functions.map(|(address, name)| (address as u64, format!("<{name}>"))));
        let callees = output
            .near_calls
            .iter()
            .filter_map(|&(end, to)| Some((end as u64, self.symbols.get(&(to as u64))?.clone())));
        self.callees = callees.collect();
        self.symbols.extend(output.sites.iter().map(|site| {
            let address = std::ptr::from_ref::<Site>(site).addr() as u64;
            (address, format!("<{}>", printer.exit(site.state, site.reason)))
        }));
    }
}

struct Printer<'a> {
    vm: &'a Vm,
    graph: &'a Graph,
}

impl Printer<'_> {
    fn exit(&self, state: StateId, reason: Reason) -> String {
        let FrameState { scope, pc, .. } = self.graph.states[state.index()];
        let scope = &self.graph.scopes[scope.index()];
        let inlined = scope.call.map(|_| format!(" of {}", scope.code().qualname)).unwrap_or_default();
        format!("exit at {pc}{inlined}: {reason:?}")
    }

    fn operands(&self, id: Id) -> String {
        Vec::from_iter(self.graph[id].inputs.iter().map(|&input| self.operand(input))).join(", ")
    }

    fn operand(&self, id: Id) -> String {
        let (node, outermost) = (&self.graph[id], &self.graph.scopes[0]);
        match node.op {
            Op::Word(0) => "null".into(),
            Op::Word(word) if node.ty.may_be(kinds::NULL) => format!("{word:#x}"),
            // SAFETY: such a word was made from a value, and nothing dies while code is being compiled.
            Op::Word(word) => listing::constant(self.vm, &*unsafe { RawValue(word).borrow() }),
            Op::Float(bits) => format!("{:?}", f64::from_bits(bits)),
            Op::Entry(register) => listing::register(outermost.code(), outermost.unit(), register),
            Op::Virtual(shape) => format!("{shape:?}({})", self.operands(id)),
            Op::Frame => "frame".into(),
            Op::Thread => "thread".into(),
            _ => format!("v{}", id.0),
        }
    }

    fn check(check: Check) -> String {
        match check {
            // SAFETY: nothing dies while code is being compiled.
            Check::HasClass(class) => format!("HasClass({})", unsafe { &*class }.name()),
            _ => format!("{check:?}"),
        }
    }

    fn function(address: usize) -> &'static str {
        helpers::names().find(|&(other, _)| other == address).map_or("a function", |(_, name)| name)
    }

    fn node(&self, id: Id) -> String {
        use Op::*;
        let (op, not) = (self.graph[id].op, |is_expected| if is_expected { "" } else { "not " });
        let operation = match op {
            Guard(check, is_expected) => format!("Guard({}{})", not(is_expected), Self::check(check)),
            Decide(check, is_expected) => format!("Decide({}{})", not(is_expected), Self::check(check)),
            Branch(check, [yes, no]) => format!("Branch({}, b{}, b{})", Self::check(check), yes.0, no.0),
            Jump(target) => format!("Jump(b{})", target.0),
            Call(helper, _) => format!("Call({})", Self::function(helper as usize)),
            Leave(Ending::Helper(helper), _) => format!("Leave({})", Self::function(helper as usize)),
            Leave(Ending::Yield, _) => "Yield".into(),
            Leave(Ending::Continue(_), _) => "Continue".into(),
            CallFloat(_) => "CallFloat".into(),
            CallFunction { .. } => "CallFunction".into(),
            _ => format!("{op:?}"),
        };
        let result = match op {
            Store(_) | StoreItem(..) | Guard(..) | Retain | Release | Poll | GuardRoom => String::new(),
            _ if op.is_terminator() => String::new(),
            _ => format!("v{} = ", id.0),
        };
        format!("{result}{operation} {}", self.operands(id)).trim_end().into()
    }
}
