//! The start of a document or an external entity: its byte order mark and its `<?xml ...?>`.

use super::chars::{self, SPACE, is_space};
use super::run::{Halt, Phase, Run};
use super::{Encoding, Event, Fault, ParameterEntities, Role};

#[derive(Default)]
struct Declared<'a> {
    version: Option<&'a str>,
    encoding: Option<&'a str>,
    is_standalone: Option<bool>,
}

/// Takes `name="value"` from the start of `rest`, unless nothing is left. An error is the place of the mistake.
fn pseudo_attribute<'a>(rest: &mut &'a str) -> Result<Option<(&'a str, &'a str)>, &'a str> {
    let text = rest.trim_start_matches(is_space);
    if text.is_empty() {
        *rest = text;
        return Ok(None);
    } else if text.len() == rest.len() {
        return Err(text);
    }
    let after_name = text.trim_start_matches(|next: char| next.is_ascii() && next != '=' && !is_space(next));
    let name = &text[..text.len() - after_name.len()];
    let equals = after_name.trim_start_matches(is_space);
    let quoted = equals.strip_prefix('=').filter(|_| !name.is_empty()).ok_or(equals)?.trim_start_matches(is_space);
    let value = quoted.strip_prefix(['"', '\'']).ok_or(quoted)?;
    let closing = value.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || ".-_".contains(next));
    *rest = closing.strip_prefix(&quoted[..1]).ok_or(closing)?;
    Ok(Some((name, &value[..value.len() - closing.len()])))
}

/// A document must declare its version, and an external entity its encoding.
fn parse(mut rest: &str, is_document: bool) -> Result<Declared<'_>, &str> {
    let mut declared = Declared::default();
    let mut next = Some(pseudo_attribute(&mut rest)?.ok_or(rest)?);
    match next {
        Some(("version", version)) => {
            let minor = version.strip_prefix("1.").filter(|minor| !minor.is_empty());
            minor.filter(|minor| minor.bytes().all(|byte| byte.is_ascii_digit())).ok_or(version)?;
            declared.version = Some(version);
            next = pseudo_attribute(&mut rest)?;
        }
        Some((name, _)) if is_document => return Err(name),
        _ => {}
    }
    if let Some(("encoding", encoding)) = next {
        declared.encoding = Some(encoding.starts_with(char::is_alphabetic).then_some(encoding).ok_or(encoding)?);
        next = pseudo_attribute(&mut rest)?;
    }
    match next {
        None if is_document || declared.encoding.is_some() => return Ok(declared),
        None => return Err(rest),
        Some(("standalone", answer @ ("yes" | "no"))) if is_document => declared.is_standalone = Some(answer == "yes"),
        Some(("standalone", other)) if is_document => return Err(other),
        Some((name, _)) => return Err(name),
    }
    match rest.trim_start_matches(is_space) {
        "" => Ok(declared),
        excess => Err(excess),
    }
}

impl Run<'_> {
    /// Leaves [`Phase::Start`] if enough input has arrived, and returns the encoding of the rest if that is declared.
    pub fn start(&mut self, is_final: bool) -> Result<Option<Encoding>, Fault> {
        let text = &self.input.text;
        let rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut scanner = self.scanner(rest);
        let mut encoding = None;
        match rest.as_bytes().strip_prefix(b"<?xml") {
            _ if "<?xml".starts_with(rest) && !is_final => return Ok(None),
            Some(&[next, ..]) if next == b'?' || chars::is(next, SPACE) => {
                self.point_at(rest);
                scanner.at = "<?".len();
                match self.scanned(rest, scanner.instruction()) {
                    Ok(_) => encoding = self.xml_declaration(scanner.since(0))?,
                    Err(Halt::Starved) if !is_final => return Ok(None),
                    Err(Halt::Starved) => return Err(self.input.ragged_end().unwrap_or(Fault::UnclosedToken)),
                    Err(Halt::Fault(fault)) => return Err(fault),
                }
            }
            _ => {}
        }
        self.state.cursor = text.len() - rest.len() + scanner.at;
        self.state.phase = match self.parser.role {
            Role::Document => Phase::Prolog,
            Role::GeneralEntity => Phase::Content,
            Role::ParameterEntity if self.parser.dtd.included_value.borrow().is_some() => Phase::EntityValue,
            Role::ParameterEntity => {
                self.state.declaration.enter_subset();
                Phase::Prolog
            }
        };
        Ok(encoding)
    }

    fn xml_declaration(&mut self, source: &str) -> Result<Option<Encoding>, Fault> {
        let is_document = self.parser.is_root();
        let Declared { version, encoding, is_standalone } =
            parse(&source["<?xml".len()..source.len() - "?>".len()], is_document)
                .map_err(|place| self.fault_at(place, if is_document { Fault::XmlDecl } else { Fault::TextDecl }))?;
        if is_standalone == Some(true) {
            self.parser.dtd.is_standalone.set(true);
            if self.parser.settings.parameter_entities.get() == ParameterEntities::UnlessStandalone {
                self.parser.settings.parameter_entities.set(ParameterEntities::Never);
            }
        }
        self.emit_for(source, Event::XmlDeclaration { version, encoding, is_standalone })?;
        let Some(name) = encoding.filter(|_| self.parser.imposed_encoding.borrow().is_none()) else { return Ok(None) };
        let current = &self.input.encoding;
        let declared = match Encoding::named(name) {
            _ if current.is_utf16() && name.eq_ignore_ascii_case("UTF-16") => Ok(current.clone()),
            Some(known) if (known.is_utf16() || current.is_utf16()) && known != *current => {
                Err(Fault::IncorrectEncoding)
            }
            Some(known) => Ok(known),
            None => self.handler.encoding(name),
        };
        declared.map(Some).map_err(|fault| self.fault_at(name, fault))
    }
}
