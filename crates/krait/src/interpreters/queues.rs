//! `_interpqueues`.

use super::mail::{Item, Mailbox};
use super::sharing::Shared;
use super::{Exception, Family, id_of, lock};
use krait_runtime::prelude::*;
use std::sync::Arc;

static QUEUE_ERROR: Exception = Exception {
    name: "concurrent.interpreters.QueueError",
    base: Err(RuntimeError::class),
    doc: "An operation on a queue has failed.",
};
static NOT_FOUND: Exception = Exception {
    name: "concurrent.interpreters.QueueNotFoundError",
    base: Ok(&QUEUE_ERROR),
    doc: "There is no queue with that id.",
};

pub struct Queue {
    pub mailbox: Mailbox,
    /// There is no bound unless it is positive.
    capacity: isize,
}

impl Queue {
    fn is_full(&self) -> bool {
        self.capacity > 0 && self.mailbox.items.len().cast_signed() >= self.capacity
    }
}

/// The library's `Queue`, `QueueEmpty` and `QueueFull`.
#[derive(Default)]
struct Classes(Field<Option<[Ref<Type>; 3]>>);

fn classes(vm: &Vm) -> PyResult<[Ref<Type>; 3]> {
    let classes = &vm.state::<Classes>().0;
    if classes.is_none() {
        vm.import("concurrent.interpreters._queues")?;
    }
    classes.get().ok_or_else(|| QUEUE_ERROR.error(vm, "the classes of queues have not been registered"))
}

pub fn is_queue(vm: &Vm, value: &Value) -> bool {
    vm.state::<Classes>().0.get().is_some_and(|[queue, ..]| value.class().is(&queue))
}

fn not_found(vm: &Vm, id: i64) -> Error {
    NOT_FOUND.error(vm, format_args!("queue {id} not found"))
}

fn with_queue<T>(vm: &Vm, id: &Value, body: impl FnOnce(&mut Queue) -> T) -> PyResult<T> {
    let id = id_of(vm, id, "queue")?;
    let result = lock(&Family::of(vm).queues).get(id).map(body);
    result.ok_or_else(|| not_found(vm, id))
}

/// Keeps a queue while it is on its way to another interpreter.
pub struct Reference(Arc<Family>, i64);

impl Reference {
    pub fn to(vm: &Vm, queue: &Value) -> PyResult<Self> {
        let id = vm.getattr(queue, name!(vm, "_id"))?;
        _interpqueues::bind(vm, &id)?;
        Ok(Self(Family::of(vm), id_of(vm, &id, "queue")?))
    }

    pub fn to_queue(&self, vm: &Vm) -> PyResult {
        vm.call(classes(vm)?[0].as_value(), &[Value::int(vm, self.1)])
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        let ended = lock(&self.0.queues).release(self.1);
        drop(ended);
    }
}

/// Queues between interpreters. See concurrent.interpreters.
#[builtin(module = "_interpqueues")]
pub mod _interpqueues {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        Exception::publish(vm, module, &[&QUEUE_ERROR, &NOT_FOUND])
    }

    /// Make a queue, and return its id.
    #[signature(maxsize, unboundop = -1, fallback = -1)]
    fn create(vm: &Vm, maxsize: isize, unboundop: i32, fallback: i32) -> PyResult<i64> {
        let queue = Queue { mailbox: Mailbox::new(vm, unboundop, fallback)?, capacity: maxsize };
        Ok(lock(&Family::of(vm).queues).add(queue))
    }

    /// Discard a queue and its items.
    #[signature(qid)]
    fn destroy(vm: &Vm, qid: &Value) -> PyResult<()> {
        let id = id_of(vm, qid, "queue")?;
        let ended = lock(&Family::of(vm).queues).remove(id);
        ended.map(drop).ok_or_else(|| not_found(vm, id))
    }

    /// Return each queue's id and its two defaults.
    fn list_all(vm: &Vm) -> Vec<Value> {
        let queues = Vec::from_iter(lock(&Family::of(vm).queues).iter().map(|(id, queue)| (id, queue.mailbox.policy)));
        queues.into_iter().map(|(id, policy)| (id, policy.unbound, policy.fallback as i32).into_value(vm)).collect()
    }

    /// Add a copy of an object to a queue, unless that is full.
    #[signature(qid, obj, unboundop = -1, fallback = -1)]
    fn put(vm: &Vm, qid: &Value, obj: &Value, unboundop: i32, fallback: i32) -> PyResult<()> {
        let policy = with_queue(vm, qid, |queue| queue.mailbox.policy)?.with(vm, unboundop, fallback)?;
        let mut item = Some(Item::new(vm, Shared::pack(vm, obj, policy.fallback)?, policy));
        with_queue(vm, qid, |queue| {
            let accepted = item.take_if(|_| !queue.is_full());
            queue.mailbox.items.extend(accepted);
        })?;
        match item {
            None => Ok(()),
            Some(_) => Err(vm.error_with_message(&classes(vm)?[2], format_args!("queue {} is full", vm.str(qid)?))),
        }
    }

    /// Take the oldest item. Return it and None, or None and its unboundop if its sender has been destroyed.
    #[signature(qid)]
    fn get(vm: &Vm, qid: &Value) -> PyResult<(Value, Option<i32>)> {
        match with_queue(vm, qid, |queue| queue.mailbox.items.pop_front())? {
            Some(item) => item.open(vm),
            None => Err(vm.error_with_message(&classes(vm)?[1], format_args!("queue {} is empty", vm.str(qid)?))),
        }
    }

    /// Add a reference to a queue.
    #[signature(qid)]
    pub fn bind(vm: &Vm, qid: &Value) -> PyResult<()> {
        let id = id_of(vm, qid, "queue")?;
        let exists = lock(&Family::of(vm).queues).retain(id);
        if exists { Ok(()) } else { Err(not_found(vm, id)) }
    }

    /// Take a reference from a queue, which ends with its last.
    #[signature(qid)]
    fn release(vm: &Vm, qid: &Value) -> PyResult<()> {
        let (family, id) = (Family::of(vm), id_of(vm, qid, "queue")?);
        let references = lock(&family.queues).references(id);
        match references.ok_or_else(|| not_found(vm, id))? {
            0 => Err(QUEUE_ERROR.error(vm, format_args!("queue {id} never bound"))),
            _ => {
                drop(Reference(family, id));
                Ok(())
            }
        }
    }

    /// Return the most items that a queue can hold.
    #[signature(qid)]
    fn get_maxsize(vm: &Vm, qid: &Value) -> PyResult<isize> {
        with_queue(vm, qid, |queue| queue.capacity)
    }

    /// Return a queue's unboundop and fallback.
    #[signature(qid)]
    fn get_queue_defaults(vm: &Vm, qid: &Value) -> PyResult<(i32, i32)> {
        with_queue(vm, qid, |queue| (queue.mailbox.policy.unbound, queue.mailbox.policy.fallback as i32))
    }

    /// Return whether a queue has no room.
    #[signature(qid)]
    fn is_full(vm: &Vm, qid: &Value) -> PyResult<bool> {
        with_queue(vm, qid, |queue| queue.is_full())
    }

    /// Return the number of items in a queue.
    #[signature(qid)]
    fn get_count(vm: &Vm, qid: &Value) -> PyResult<usize> {
        with_queue(vm, qid, |queue| queue.mailbox.items.len())
    }

    #[signature(queuetype, emptyerror, fullerror)]
    fn _register_heap_types(vm: &Vm, queue: Ref<Type>, empty: Ref<Type>, full: Ref<Type>) -> PyResult<()> {
        if ![&empty, &full].iter().all(|class| class.derives_from::<BaseException>()) {
            raise!(vm, TypeError, "expected an exception type");
        }
        vm.state::<Classes>().0.set(Some([queue, empty, full]));
        Ok(())
    }
}
