//! A rules engine: each rule is compiled once, and runs for each order in a scope with limits.

use krait::{Error, Limit, Limits, Python, Serde};
use serde_derive::Serialize;

#[derive(Serialize)]
struct Order {
    price: f64,
    items: Vec<&'static str>,
}

const RULES: [(&str, &str); 4] = [
    ("with_tax.py", "order['price'] + tax(order['price'])"),
    ("per_item.py", "order['price'] / len(order['items'])"),
    ("endless.py", "while True:\n    try: order['price'] += 1\n    except BaseException: pass"),
    ("greedy.py", "len([order] * 10**9)"),
];

fn verdicts() -> Result<Vec<String>, Error> {
    let python = Python::builder().function("tax", |price: f64| price * 0.25).build()?;
    let orders = [Order { price: 8.0, items: vec!["tea", "milk"] }, Order { price: 20.0, items: vec![] }];
    let mut verdicts = Vec::new();
    for (name, source) in RULES {
        let rule = python.compile(name, source)?;
        for order in &orders {
            let scope = python.scope(Limits::new().memory_mib(16).timeout_ms(250));
            scope.set("order", Serde(order))?;
            verdicts.push(match scope.eval::<f64>(&rule) {
                Ok(amount) => format!("{name}: {amount}"),
                Err(error) if error.limit == Some(Limit::Time) => format!("{name}: too slow"),
                Err(error) if error.limit == Some(Limit::Memory) => format!("{name}: too big"),
                Err(error) => format!("{name}: {}", error.class),
            });
        }
    }
    Ok(verdicts)
}

fn main() -> Result<(), Error> {
    verdicts().map(|verdicts| println!("{}", verdicts.join("\n")))
}

#[test]
fn each_rule_gets_its_verdict() {
    let verdicts = verdicts().unwrap();
    let endings = Vec::from_iter(verdicts.iter().filter_map(|verdict| verdict.split(": ").nth(1)));
    assert_eq!(endings, ["10", "25", "4", "ZeroDivisionError", "too slow", "too slow", "too big", "too big"]);
}
