//! The time spent under each chain of calls.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;

const MOST_NODES: usize = 200_000;
const MOST_LABELS: usize = 50_000;
const MOST_TEXT: usize = 16 << 20;

pub const ROOT: usize = 0;

pub struct Node {
    /// It comes before its children.
    pub parent: usize,
    label: usize,
    /// Not counting its children's.
    pub milliseconds: u64,
}

/// It has all its room from the start and never allocates again, so a signal handler can add to it.
pub struct Tree {
    pub nodes: Vec<Node>,
    /// By parent and label.
    children: HashMap<(u32, u32), u32>,
    text: String,
    labels: Vec<Range<usize>>,
    labels_by_hash: HashMap<u64, usize>,
}

impl Tree {
    pub fn new(root: &str) -> Self {
        let mut tree = Self {
            nodes: Vec::with_capacity(MOST_NODES),
            children: HashMap::with_capacity(MOST_NODES),
            text: String::with_capacity(MOST_TEXT),
            labels: Vec::with_capacity(MOST_LABELS),
            labels_by_hash: HashMap::with_capacity(MOST_LABELS),
        };
        let label = tree.intern(root).unwrap_or_default();
        tree.nodes.push(Node { parent: ROOT, label, milliseconds: 0 });
        tree
    }

    /// The number of a label, unless there is no room for another.
    pub fn intern(&mut self, label: &str) -> Option<usize> {
        let hash = self.labels_by_hash.hasher().hash_one(label);
        if !self.labels_by_hash.contains_key(&hash) {
            (self.labels.len() < MOST_LABELS && self.text.len() + label.len() <= MOST_TEXT).then_some(())?;
            self.labels_by_hash.insert(hash, self.labels.len());
            self.labels.push(self.text.len()..self.text.len() + label.len());
            self.text += label;
        }
        self.labels_by_hash.get(&hash).copied()
    }

    /// The child of `parent` with a label, unless there is no room for another.
    pub fn child(&mut self, parent: usize, label: usize) -> Option<usize> {
        let key = (parent as u32, label as u32);
        if !self.children.contains_key(&key) {
            (self.nodes.len() < MOST_NODES).then_some(())?;
            self.children.insert(key, self.nodes.len() as u32);
            self.nodes.push(Node { parent, label, milliseconds: 0 });
        }
        self.children.get(&key).map(|&child| child as usize)
    }

    pub fn label(&self, node: usize) -> &str {
        &self.text[self.labels[self.nodes[node].label].clone()]
    }
}
