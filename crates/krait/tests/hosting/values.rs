//! Functions, classes, data and errors, in both directions.

use super::start;
use krait::{ByteString, Class, Error, Function, HostClass, Object, Python, Serde};
use serde_derive::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[test]
fn plain_values_make_the_round_trip() {
    let python = start();
    let same: Object = python.eval("lambda value: value").unwrap();
    let value = (u128::MAX, i128::MIN, 'é', ByteString(vec![0, 255]), BTreeMap::from([(1, vec![Some(0.5), None])]));
    assert_eq!(same.call((value.clone(),)).ok(), Some(value));
    let numbers = python.eval::<Object>("(10 // n for n in (5, 0, 1))").unwrap().iter::<i32>().unwrap();
    assert_eq!(Vec::from_iter(numbers.map(Result::ok)), [Some(2), None]);
}

#[test]
fn closures_check_their_arguments() {
    let python = start();
    let scale = Function::new("scale", |value: f64, by: Option<f64>| value * by.unwrap_or(2.0));
    python.set("scale", scale.parameters(&["value", "by"])).unwrap();
    python.set("total", Function::variadic("total", |all: Vec<i64>| all.iter().sum::<i64>())).unwrap();
    assert_eq!(python.eval::<Vec<f64>>("scale(3), scale(by=3, value=1), total(1, 2, 3)").unwrap(), [6.0, 3.0, 6.0]);
    for call in ["scale()", "scale(1, 2, 3)", "scale('a')", "scale(1, value=2)", "scale(1, other=2)", "total(a=1)"] {
        assert_eq!(python.exec(call).unwrap_err().class, "TypeError", "{call}");
    }
    let scale: Object = python.get("scale").unwrap();
    assert_eq!(scale.call_with_keywords::<f64>((2,), BTreeMap::from([("by", 5)])).unwrap(), 10.0);
}

#[test]
fn errors_and_panics_in_closures_become_exceptions() {
    let python = Python::builder()
        .function("refuse", || Err::<(), _>(Error::new("KeyError", "no")))
        .function("parse", |text: String| text.parse::<i32>())
        .function("read", |path: String| std::fs::read_to_string(path))
        .function("relay", |callback: Object| callback.call::<()>(()))
        .function("explode", |position: usize| [1][position])
        .build()
        .unwrap();
    let class = |source| python.exec(source).unwrap_err().class;
    assert_eq!(
        ["refuse()", "parse('x')", "read('/nonexistent')"].map(class),
        ["KeyError", "RuntimeError", "FileNotFoundError"]
    );
    python.exec("own = ValueError()\ndef fail(): raise own\ntry: relay(fail)\nexcept ValueError as caught: assert caught is own").unwrap();
    let error = python.exec("for n in range(5000): explode(n // 4999)").unwrap_err();
    assert!(error.message.starts_with("the host panicked: index out of bounds"), "{error}");
    assert_eq!(class("def again(): relay(again)\nagain()"), "RecursionError");
}

#[derive(Clone)]
struct Counter(i64, #[expect(dead_code, reason = "its count shows which counters are alive")] Option<Arc<()>>);

impl HostClass for Counter {
    fn class() -> Class<Self> {
        Class::new("Counter")
            .constructor(|start: i64| if start < 0 { Err("negative") } else { Ok(Self(start, None)) })
            .parameters(&["start"])
            .getter("value", |this: &Self| this.0)
            .method("add", |this: &mut Self, other: Self| this.0 += other.0)
            .method("during", |_: &mut Self, callback: Object| callback.call::<()>(()))
            .method("__neg__", |this: &Self| Self(-this.0, None))
            .static_method("zero", || Self(0, None))
    }
}

#[test]
fn a_type_is_a_class() {
    let python = Python::builder().class::<Counter>().build().unwrap();
    python
        .exec("class Loud(Counter):\n    def __init__(self): super().__init__(start=4)\nc = Loud(); c.add(c)")
        .unwrap();
    assert_eq!(python.eval::<(i64, i64)>("(-c).value, Counter.zero().value").unwrap(), (-8, 0));
    for (source, class) in [
        ("Counter(-1)", "RuntimeError"),
        ("c.value = 1", "AttributeError"),
        ("c.add(1)", "TypeError"),
        ("Counter.add(1, c)", "TypeError"),
        ("Counter.add()", "TypeError"),
        ("Counter.__new__(Counter).value", "RuntimeError"),
        ("c.during(lambda: c.value)", "RuntimeError"),
        ("import copy; copy.copy(c)", "TypeError"),
    ] {
        assert_eq!(python.exec(source).unwrap_err().class, class, "{source}");
    }
}

#[test]
fn dropping_an_interpreter_drops_all_that_it_holds() {
    let (python, witness) = (start(), Arc::new(()));
    let counter = || Counter(0, Some(witness.clone()));
    python.set("counters", [counter(), counter(), counter()]).unwrap();
    let (own, captured): (Object, _) = (python.eval("counters.pop()").unwrap(), counter());
    let again = own.clone();
    python.define("cyclic", Function::new("cyclic", move || (captured.clone(), again.clone()))).unwrap();
    python
        .exec("import codecs; codecs.register(lambda name, kept=counters.pop(): None); counters.append(counters)")
        .unwrap();
    assert_eq!(Arc::strong_count(&witness), 5);
    drop(python);
    assert_eq!(Arc::strong_count(&witness), 1);
    assert!(own.getattr::<i64>("value").is_err());
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Dot,
    Circle(f64),
    Line(i32, i32),
    Polygon { corners: Vec<(u8, u8)>, label: Option<String> },
}

#[test]
fn structured_data_goes_through_serde() {
    let python = start();
    let shapes =
        vec![Shape::Dot, Shape::Circle(0.5), Shape::Line(1, 2), Shape::Polygon { corners: vec![(3, 4)], label: None }];
    python.set("shapes", Serde(&shapes)).unwrap();
    let shown = "['Dot', {'Circle': 0.5}, {'Line': (1, 2)}, {'Polygon': {'corners': [(3, 4)], 'label': None}}]";
    assert_eq!(python.eval::<String>("repr(shapes)").unwrap(), shown);
    python.exec("import types; shapes[3]['Polygon'] = types.SimpleNamespace(**shapes[3]['Polygon'])").unwrap();
    assert_eq!(python.get::<Serde<Vec<Shape>>>("shapes").unwrap().0, shapes);
    let error = python.eval::<Serde<Vec<Shape>>>("['Dot', {'Polygon': {'corners': [(1, 'x')]}}]").unwrap_err();
    assert_eq!(
        (&*error.class, &*error.message),
        ("TypeError", "expected u8, not string \"x\", at [1]['corners'][0][1]")
    );

    #[derive(Debug, Deserialize)]
    struct Nest(#[expect(dead_code, reason = "reading it must fail")] Vec<Nest>);
    python.exec("cycle = []; cycle.append(cycle)").unwrap();
    assert_eq!(python.get::<Serde<Nest>>("cycle").unwrap_err().class, "RecursionError");
}
