//! A plug-in host: plug-ins import the host's module, register commands with it, and work on its objects.

use krait::{Class, Error, Function, HostClass, Limits, Object, Python, Visibility};
use std::sync::{Arc, Mutex};

struct Document {
    text: String,
}

impl HostClass for Document {
    fn class() -> Class<Self> {
        Class::new("editor.Document")
            .constructor(|text: String| Self { text })
            .property("text", |this: &Self| this.text.clone(), |this: &mut Self, text: String| this.text = text)
            .method("append", |this: &mut Self, more: String| this.text += &more)
            .method("__len__", |this: &Self| this.text.chars().count())
    }
}

const SHOUT: &str = "
import editor

@editor.command
def shout(document):
    document.text = document.text.upper()
";

const FOOTER: &str = "
from editor import command

@command
def count(document):
    document.append(f' ({len(document)} characters)')

@command
def broken(document):
    document.append(None)
";

fn edit(text: &str) -> Result<(String, Vec<Error>), Error> {
    let python = Python::builder()
        .limits(Limits::new().memory_mib(64).timeout_ms(5000))
        .module("plugins.shout", SHOUT)
        .module("plugins.footer", FOOTER)
        .build()?;

    let commands = Arc::new(Mutex::new(Vec::<Object>::new()));
    let registered = commands.clone();
    let register = move |command: Object| {
        registered.lock().unwrap().push(command.clone());
        command
    };
    let editor = python.new_module("editor", Visibility::Published)?;
    editor.set("Document", Document::class())?;
    editor.set("command", Function::new("command", register))?;
    python.import("plugins.shout")?;
    python.import("plugins.footer")?;

    let document: Object = editor.get::<Object>("Document")?.call((text,))?;
    let commands = commands.lock().unwrap().clone();
    let failures = commands.iter().filter_map(|command| command.call::<()>((&document,)).err()).collect();
    Ok((document.with_mut(|document: &mut Document| document.text.clone())?, failures))
}

fn main() -> Result<(), Error> {
    let (text, failures) = edit("hello")?;
    println!("{text}");
    failures.iter().for_each(|failure| println!("A plug-in has failed:\n{failure}"));
    Ok(())
}

#[test]
fn plug_ins_edit_the_document_and_one_fails() {
    let (text, failures) = edit("hello").unwrap();
    assert_eq!(text, "HELLO (5 characters)");
    let [failure] = &failures[..] else { panic!("{failures:?}") };
    assert!(failure.traceback.contains("plugins/footer.py\", line 10, in broken"), "{failure}");
}
