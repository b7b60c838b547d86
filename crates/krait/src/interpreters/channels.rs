//! `_interpchannels`: queues that know which interpreters use each end, and close when those have all let go.

use super::lending::Loan;
use super::mail::{Item, Mailbox, Policy, RECEIVED, WAITING};
use super::sharing::Shared;
use super::{Exception, Family, id_of, lock};
use krait_runtime::os::{self, Seconds};
use krait_runtime::prelude::*;
use krait_runtime::struct_sequence;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

static CHANNEL_ERROR: Exception = Exception {
    name: "_interpchannels.ChannelError",
    base: Err(RuntimeError::class),
    doc: "An operation on a channel has failed.",
};
static NOT_FOUND: Exception = derived("_interpchannels.ChannelNotFoundError", "There is no channel with that id.");
static CLOSED: Exception = derived("_interpchannels.ChannelClosedError", "The channel, or this end of it, is closed.");
static EMPTY: Exception = derived("_interpchannels.ChannelEmptyError", "The channel has no items.");
static NOT_EMPTY: Exception = derived("_interpchannels.ChannelNotEmptyError", "The channel still has items.");

const fn derived(name: &'static str, doc: &'static str) -> Exception {
    Exception { name, base: Ok(&CHANNEL_ERROR), doc }
}

/// An exception, and what it says of the channel.
type Refusal = (&'static Exception, &'static str);

const IS_CLOSED: Refusal = (&CLOSED, "is closed");

fn refuse(vm: &Vm, id: i64, (exception, state): Refusal) -> Error {
    exception.error(vm, format_args!("channel {id} {state}"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Send,
    Receive,
    Both,
}

impl End {
    fn chosen(send: bool, receive: bool) -> Self {
        match (send, receive) {
            (true, false) => Self::Send,
            (false, true) => Self::Receive,
            _ => Self::Both,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum State {
    Open,
    /// Nothing more can be sent, and it closes when it is empty.
    Closing,
    /// All its users have let go. It is as good as closed, but is still listed.
    Released,
    Closed,
}

pub struct Channel {
    mailbox: Mailbox,
    state: State,
    /// For the sending and the receiving end: the interpreters that have used it, and whether each still may.
    users: [BTreeMap<i64, bool>; 2],
}

impl Channel {
    fn check(&self, end: End) -> Result<(), Refusal> {
        if self.state > State::Closing || self.state == State::Closing && end == End::Send {
            Err(IS_CLOSED)
        } else {
            Ok(())
        }
    }

    fn admit(&mut self, user: i64, end: End) -> Result<(), Refusal> {
        self.check(end)?;
        if *self.users[end as usize].entry(user).or_insert(true) { Ok(()) } else { Err((&CLOSED, "is already closed")) }
    }

    fn close_if_unused(&mut self) {
        let mut users = self.users.iter().flat_map(BTreeMap::values).peekable();
        if self.state == State::Closing && self.mailbox.items.is_empty() {
            self.state = State::Closed;
        } else if self.state < State::Released && users.peek().is_some() && !users.any(|&may_use| may_use) {
            self.state = State::Released;
        }
    }

    pub fn forget_interpreter(&mut self, id: i64, removed: &mut Vec<Shared>) {
        self.mailbox.unbind(id, removed);
        self.users.iter_mut().filter_map(|users| users.get_mut(&id)).for_each(|may_use| *may_use = false);
        self.close_if_unused();
    }
}

fn with_channel<T>(vm: &Vm, id: &Value, body: impl FnOnce(&mut Channel) -> Result<T, Refusal>) -> PyResult<T> {
    let id = id_of(vm, id, "channel")?;
    let result = lock(&Family::of(vm).channels).get(id).map_or(Err((&NOT_FOUND, "not found")), body);
    result.map_err(|refusal| refuse(vm, id, refusal))
}

/// A channel's id, which keeps the channel if that existed when it was made.
#[builtin(name = "_interpchannels.ChannelID")]
pub struct ChannelId {
    id: i64,
    end: End,
    keeper: Option<Arc<Family>>,
}

impl ChannelId {
    fn new(vm: &Vm, id: i64, end: End) -> Self {
        let family = Family::of(vm);
        let exists = lock(&family.channels).retain(id);
        Self { id, end, keeper: exists.then_some(family) }
    }
}

impl Drop for ChannelId {
    fn drop(&mut self) {
        let ended = self.keeper.as_ref().and_then(|family| lock(&family.channels).release(self.id));
        drop(ended);
    }
}

#[builtin]
impl ChannelId {
    fn __index__(&self) -> i64 {
        self.id
    }

    fn __int__(&self) -> i64 {
        self.id
    }

    fn __hash__(&self) -> i64 {
        krait_runtime::ops::hash_int(self.id)
    }

    fn __str__(&self) -> String {
        self.id.to_string()
    }

    fn __repr__(&self) -> String {
        format!("ChannelID({}{})", self.id, [", send=True", ", recv=True", ""][self.end as usize])
    }

    fn __compare__(&self, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        match other.downcast::<Self>() {
            Some(other) => Ok(krait_runtime::ops::equality(op, (self.id, self.end) == (other.id, other.end))),
            None if matches!(op, CompareOp::Eq | CompareOp::Ne) => vm.compare(&Value::int(vm, self.id), other, op),
            None => Ok(Value::not_implemented()),
        }
    }

    /// 'send', 'recv' or 'both'.
    #[getter]
    fn end(&self) -> &'static str {
        ["send", "recv", "both"][self.end as usize]
    }

    /// The id of the sending end.
    #[getter]
    fn send(&self, vm: &Vm) -> Self {
        Self::new(vm, self.id, End::Send)
    }

    /// The id of the receiving end.
    #[getter]
    fn recv(&self, vm: &Vm) -> Self {
        Self::new(vm, self.id, End::Receive)
    }
}

/// The classes that a library has registered for the sending and the receiving end.
#[derive(Default)]
struct EndClasses(Field<Option<[Ref<Type>; 2]>>);

pub fn is_end(vm: &Vm, value: &Value) -> bool {
    value.is_a::<ChannelId>() || vm.state::<EndClasses>().0.get().iter().flatten().any(|class| value.class().is(class))
}

/// An id on its way to another interpreter, with the module of the class that wraps it, if one does.
pub struct SharedEnd(ChannelId, Option<String>);

impl SharedEnd {
    pub fn of(vm: &Vm, value: &Value) -> PyResult<Self> {
        let (id, module) = match value.is_a::<ChannelId>() {
            true => (value.clone(), None),
            false => {
                (vm.getattr(value, name!(vm, "_id"))?, Some(vm.convert(&vm.getattr(value, name!(vm, "__module__"))?)?))
            }
        };
        let id = vm.convert::<&ChannelId>(&id)?;
        Ok(Self(ChannelId::new(vm, id.id, id.end), module))
    }

    pub fn into_object(self, vm: &Vm) -> PyResult {
        let (end, id) = (self.0.end, self.0.into_value(vm));
        let Some(module) = self.1 else { return Ok(id) };
        vm.import(&module)?;
        match vm.state::<EndClasses>().0.get().as_ref().and_then(|classes| classes.get(end as usize)) {
            Some(class) => vm.call(class.as_value(), &[id]),
            None => Ok(id),
        }
    }
}

struct_sequence! {
    /// The state of a channel.
    pub struct ChannelInfo("_interpchannels.ChannelInfo") {
        open, closing, closed, count, num_interp_send, num_interp_send_released, num_interp_recv, num_interp_recv_released
    }
}

/// With `blocking`, waits until the item has been received, and takes it back if the wait fails.
fn deliver(vm: &Vm, id: &Value, mut item: Item, blocking: bool, timeout: Option<Seconds>) -> PyResult<()> {
    let timeout = match timeout.map(Seconds::duration) {
        Some(_) if !blocking => raise!(vm, ValueError, "can't specify a timeout for a non-blocking call"),
        Some(None) => raise!(vm, ValueError, "timeout value must be a non-negative number"),
        timeout => timeout.flatten(),
    };
    let (receipt, start) = (Arc::new(AtomicU32::new(WAITING)), Instant::now());
    item.receipt = blocking.then(|| receipt.clone());
    let mut item = Some(item);
    with_channel(vm, id, |channel| {
        channel.admit(vm.isolation().id, End::Send).map(|()| channel.mailbox.items.extend(item.take()))
    })?;
    while blocking && receipt.load(SeqCst) == WAITING {
        let remaining = timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
        let expired = (remaining == Some(Duration::ZERO)).then(|| error!(vm, TimeoutError, "timed out"));
        let Some(error) = vm.poll().err().or(expired) else {
            vm.blocking(|| os::sleep_on(&receipt, WAITING, remaining));
            continue;
        };
        let is_ours = |item: &Item| item.receipt.as_ref().is_some_and(|other| Arc::ptr_eq(other, &receipt));
        let withdrawn = with_channel(vm, id, |Channel { mailbox, .. }| {
            Ok(mailbox.items.iter().position(is_ours).and_then(|position| mailbox.items.remove(position)))
        });
        // If it has just been taken, its receipt is about to say so.
        if !matches!(withdrawn, Ok(None)) || !error.is::<TimeoutError>() {
            return Err(error);
        }
    }
    if blocking && receipt.load(SeqCst) != RECEIVED {
        return Err(refuse(vm, id_of(vm, id, "channel")?, (&CLOSED, "has closed")));
    }
    Ok(())
}

/// Channels between interpreters.
#[builtin(module = "_interpchannels", classes(ChannelId, ChannelInfo))]
pub mod _interpchannels {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        Exception::publish(vm, module, &[&CHANNEL_ERROR, &NOT_FOUND, &CLOSED, &EMPTY, &NOT_EMPTY])
    }

    /// Make a channel, and return its id. It lasts as long as some ChannelID refers to it.
    #[signature(unboundop = -1, fallback = -1)]
    fn create(vm: &Vm, unboundop: i32, fallback: i32) -> PyResult<ChannelId> {
        let channel =
            Channel { mailbox: Mailbox::new(vm, unboundop, fallback)?, state: State::Open, users: Default::default() };
        let id = lock(&Family::of(vm).channels).add(channel);
        Ok(ChannelId::new(vm, id, End::Both))
    }

    /// Discard a channel and its items.
    #[signature(cid)]
    fn destroy(vm: &Vm, cid: &Value) -> PyResult<()> {
        let id = id_of(vm, cid, "channel")?;
        let ended = lock(&Family::of(vm).channels).remove(id);
        ended.map(drop).ok_or_else(|| refuse(vm, id, (&NOT_FOUND, "not found")))
    }

    /// Return the id and the two defaults of each channel that has not been closed.
    fn list_all(vm: &Vm) -> Vec<Value> {
        let listed =
            |(id, channel): (i64, &Channel)| (channel.state != State::Closed).then_some((id, channel.mailbox.policy));
        let channels = Vec::from_iter(lock(&Family::of(vm).channels).iter().filter_map(listed));
        let describe =
            |(id, policy): (i64, Policy)| (ChannelId::new(vm, id, End::Both), policy.unbound, policy.fallback as i32);
        channels.into_iter().map(|channel| describe(channel).into_value(vm)).collect()
    }

    /// Return the ids of the interpreters that use one end of a channel.
    #[signature(cid, *, send)]
    fn list_interpreters(vm: &Vm, cid: &Value, send: bool) -> PyResult<Vec<Value>> {
        let end = End::chosen(send, !send);
        let users = with_channel(vm, cid, |channel| channel.check(end).map(|()| channel.users[end as usize].clone()))?;
        Ok(users.into_iter().filter(|&(_, may_use)| may_use).map(|(id, _)| Value::int(vm, id)).collect())
    }

    /// Add a copy of an object to a channel, and by default wait until it has been received.
    #[signature(cid, obj, unboundop = -1, fallback = -1, *, blocking = True, timeout = None)]
    fn send(
        vm: &Vm,
        cid: &Value,
        obj: &Value,
        unboundop: i32,
        fallback: i32,
        blocking: bool,
        timeout: Option<Seconds>,
    ) -> PyResult<()> {
        let policy = with_channel(vm, cid, |channel| Ok(channel.mailbox.policy))?.with(vm, unboundop, fallback)?;
        deliver(vm, cid, Item::new(vm, Shared::pack(vm, obj, policy.fallback)?, policy), blocking, timeout)
    }

    /// Like send(), but the receiver gets a view of the object's own memory.
    #[signature(cid, obj, unboundop = -1, fallback = -1, *, blocking = True, timeout = None)]
    fn send_buffer(
        vm: &Vm,
        cid: &Value,
        obj: &Value,
        unboundop: i32,
        fallback: i32,
        blocking: bool,
        timeout: Option<Seconds>,
    ) -> PyResult<()> {
        let policy = with_channel(vm, cid, |channel| Ok(channel.mailbox.policy))?.with(vm, unboundop, fallback)?;
        deliver(vm, cid, Item::new(vm, Shared::Buffer(Loan::of(vm, obj)?), policy), blocking, timeout)
    }

    /// Take the oldest item, or else default. Return it and None, or None and its unboundop if its sender has been destroyed.
    #[signature(cid, default)]
    fn recv(vm: &Vm, cid: &Value, default: Option<Value>) -> PyResult<(Value, Option<i32>)> {
        let item = with_channel(vm, cid, |channel| {
            channel.admit(vm.isolation().id, End::Receive)?;
            let item = channel.mailbox.items.pop_front();
            channel.close_if_unused();
            if item.is_none() && default.is_none() { Err((&EMPTY, "is empty")) } else { Ok(item) }
        })?;
        item.map_or(Ok((default.unwrap_or_default(), None)), |item| item.open(vm))
    }

    /// Close a channel for all interpreters. One that has items needs force, unless only its sending end is closed.
    #[signature(cid, *, send = False, recv = False, force = False)]
    fn close(vm: &Vm, cid: &Value, send: bool, recv: bool, force: bool) -> PyResult<()> {
        let discarded = with_channel(vm, cid, |channel| {
            channel.check(End::Both)?;
            if force || channel.mailbox.items.is_empty() {
                channel.state = State::Closed;
                return Ok(Some(std::mem::take(&mut channel.mailbox.items)));
            } else if End::chosen(send, recv) != End::Send {
                return Err((&NOT_EMPTY, "may not be closed if not empty (try force=True)"));
            }
            channel.check(End::Send).map(|()| channel.state = State::Closing).map(|()| None)
        });
        discarded.map(drop)
    }

    /// Close one or both ends of a channel for the calling interpreter.
    #[signature(cid, *, send = False, recv = False, force = False)]
    fn release(vm: &Vm, cid: &Value, send: bool, recv: bool, _force: bool) -> PyResult<()> {
        with_channel(vm, cid, |channel| {
            channel.check(End::Both)?;
            let ends = [End::Send, End::Receive]
                .into_iter()
                .filter(|&end| [end, End::Both].contains(&End::chosen(send, recv)));
            ends.for_each(|end| _ = channel.users[end as usize].insert(vm.isolation().id, false));
            channel.close_if_unused();
            Ok(())
        })
    }

    /// Return the number of items in a channel.
    #[signature(cid)]
    fn get_count(vm: &Vm, cid: &Value) -> PyResult<usize> {
        with_channel(vm, cid, |channel| channel.check(End::Both).map(|()| channel.mailbox.items.len()))
    }

    /// Return the state of a channel.
    #[signature(cid)]
    fn get_info(vm: &Vm, cid: &Value) -> PyResult {
        let (state, count, [senders, receivers]) =
            with_channel(vm, cid, |channel| Ok((channel.state, channel.mailbox.items.len(), channel.users.clone())))?;
        let users = |users: &BTreeMap<_, bool>, wanted| {
            users.values().filter(|&&may_use| may_use == wanted).count().into_value(vm)
        };
        let [open, closing, closed] =
            [state == State::Open, state == State::Closing, state > State::Closing].map(Value::bool);
        let [a, b, c, d] =
            [users(&senders, true), users(&senders, false), users(&receivers, true), users(&receivers, false)];
        Ok(ChannelInfo::create(vm, [open, closing, closed, count.into_value(vm), a, b, c, d]).into_value(vm))
    }

    /// Return a channel's unboundop and fallback.
    #[signature(cid)]
    fn get_channel_defaults(vm: &Vm, cid: &Value) -> PyResult<(i32, i32)> {
        with_channel(vm, cid, |channel| Ok((channel.mailbox.policy.unbound, channel.mailbox.policy.fallback as i32)))
    }

    #[signature(id, *, send, recv, force = False, _resolve = False)]
    fn _channel_id(
        vm: &Vm,
        id: &Value,
        send: Option<bool>,
        recv: Option<bool>,
        force: bool,
        _resolve: bool,
    ) -> PyResult<ChannelId> {
        let end = match (send, recv) {
            (Some(false), Some(false)) => raise!(vm, ValueError, "'send' and 'recv' cannot both be False"),
            (None, None) => id.downcast::<ChannelId>().map_or(End::Both, |id| id.end),
            _ => End::chosen(send == Some(true), recv == Some(true)),
        };
        if !force {
            with_channel(vm, id, |_| Ok(()))?;
        }
        Ok(ChannelId::new(vm, id_of(vm, id, "channel")?, end))
    }

    #[signature(send, recv)]
    fn _register_end_types(vm: &Vm, send: Ref<Type>, recv: Ref<Type>) {
        vm.state::<EndClasses>().0.set(Some([send, recv]));
    }
}
