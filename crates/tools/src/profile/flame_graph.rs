//! Draws a tree of calls as SVG. The picture has no script, and every name in it is escaped text.

use super::tree::{ROOT, Tree};
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const ROW_HEIGHT: usize = 17;
const HEADING_HEIGHT: usize = 36;
/// Of a 12-pixel monospaced font.
const CHARACTER_WIDTH: f64 = 7.25;
const PADDING: f64 = 3.0;
/// Narrower boxes are left out.
const NARROWEST: f64 = 0.1;

#[derive(Clone, Copy, Default)]
struct Place {
    /// The first two are in milliseconds.
    start: u64,
    total: u64,
    depth: usize,
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Each node lies over its parent, with its siblings in the order of their names.
fn arrange(tree: &Tree) -> Vec<Place> {
    let mut places =
        Vec::from_iter(tree.nodes.iter().map(|node| Place { total: node.milliseconds, ..Place::default() }));
    let mut others = Vec::from_iter(ROOT + 1..places.len());
    for &node in others.iter().rev() {
        places[tree.nodes[node].parent].total += places[node].total;
    }
    others.sort_by_key(|&node| (tree.nodes[node].parent, tree.label(node)));
    for siblings in others.chunk_by(|&first, &second| tree.nodes[first].parent == tree.nodes[second].parent) {
        let Place { mut start, depth, .. } = places[tree.nodes[siblings[0]].parent];
        for &node in siblings {
            (places[node].start, places[node].depth) = (start, depth + 1);
            start += places[node].total;
        }
    }
    places
}

/// As much of a label as fits a box.
fn shortened(label: &str, width: f64) -> String {
    match ((width - 2.0 * PADDING) / CHARACTER_WIDTH) as usize {
        room if label.chars().count() <= room => label.into(),
        ..3 => String::new(),
        room => label.chars().take(room - 1).chain(['…']).collect(),
    }
}

pub fn draw(tree: &Tree) -> String {
    let places = arrange(tree);
    let whole = places[ROOT].total;
    let scale = (WIDTH - 2.0 * MARGIN) / whole.max(1) as f64;
    let shown = || places.iter().enumerate().filter(|(_, place)| place.total as f64 * scale >= NARROWEST);
    let deepest = shown().map(|(_, place)| place.depth).max().unwrap_or(0);
    let height = HEADING_HEIGHT + (deepest + 2) * ROW_HEIGHT;
    let mut svg = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"monospace\" font-size=\"12\">\n\
         <style>g:hover rect {{ stroke: black }}</style>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <text x=\"{MARGIN}\" y=\"22\" font-size=\"15\">{whole} ms of processor time. \
         Point at a box for its full name and its share.</text>\n"
    );
    for (node, place) in shown() {
        let (label, total) = (tree.label(node), place.total);
        let (x, width) = (MARGIN + place.start as f64 * scale, total as f64 * scale);
        let (y, share) = (HEADING_HEIGHT + (deepest - place.depth) * ROW_HEIGHT, 100.0 * total as f64 / whole as f64);
        let [green, blue, ..] = BuildHasherDefault::<DefaultHasher>::new().hash_one(label).to_le_bytes();
        _ = writeln!(
            svg,
            "<g><title>{}: {total} ms, {share:.1}%</title>\
             <rect x=\"{x:.2}\" y=\"{y}\" width=\"{width:.2}\" height=\"{}\" fill=\"rgb(250,{},{})\"/>\
             <text x=\"{:.2}\" y=\"{}\">{}</text></g>",
            escaped(label),
            ROW_HEIGHT - 1,
            130 + green % 100,
            60 + blue % 50,
            x + PADDING,
            y + 12,
            escaped(&shortened(label, width)),
        );
    }
    svg + "</svg>\n"
}
