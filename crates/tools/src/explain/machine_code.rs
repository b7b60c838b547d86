//! Disassembles compiled code, with each node of the graph above its instructions.

use iced_x86::{Decoder, DecoderOptions, FastFormatter, Instruction, OpKind};
use krait_jit::Compilation;
use std::fmt::Write;

/// Replaces the last operand with a name, or with a jump's offset in the form of the listing's own.
fn name_operand(instruction: &Instruction, compilation: &Compilation, text: &mut String) -> Option<()> {
    let last = instruction.op_count().checked_sub(1)?;
    let name = match instruction.op_kind(last) {
        _ if let Some(callee) = compilation.callees.get(&instruction.next_ip()) => callee.clone(),
        OpKind::NearBranch64 => format!("{:04x}", instruction.near_branch64()),
        _ => compilation.symbols.get(&instruction.try_immediate(last).ok()?)?.clone(),
    };
    text.replace_range(text.rfind(' ')? + 1.., &name);
    Some(())
}

pub fn disassemble(compilation: &Compilation) -> String {
    let mut formatter = FastFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_use_hex_prefix(true);
    options.set_uppercase_hex(false);
    let (mut listing, mut notes) = (String::new(), compilation.notes.iter().peekable());
    for instruction in Decoder::new(64, &compilation.code, DecoderOptions::NONE) {
        while let Some((_, note)) = notes.next_if(|&&(offset, _)| offset as u64 <= instruction.ip()) {
            _ = writeln!(listing, "  ; {note}");
        }
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        name_operand(&instruction, compilation, &mut text);
        _ = writeln!(listing, "    {:04x}  {text}", instruction.ip());
    }
    listing
}
