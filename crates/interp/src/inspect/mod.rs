//! What a program can see of running code: frame objects, their variables, and tracebacks.

mod frame_object;
mod locals;
pub mod sys_functions;
mod traceback;

pub use frame_object::{FrameObject, existing_object, frame_object, hand_over, note_moved, trace_frame, variable};
pub use locals::locals;
pub use traceback::Traceback;
