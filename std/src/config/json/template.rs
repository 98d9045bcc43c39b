//! The tokens that a file's `post_processor` puts around one text.

use serde::Deserialize;
use serde_json::Value;

use super::steps::flatten;
use crate::text::Template;

/// `None` if it is of no known form.
pub(super) fn read(component: &Value) -> Option<Template> {
    let mut template = Template::default();
    for step in flatten(component, "processors") {
        let Template { before, after } = one(step)?;
        template.before.splice(..0, before);
        template.after.extend(after);
    }
    Some(template)
}

fn one(step: &Value) -> Option<Template> {
    let id = |key: &str| u32::deserialize(&step[key][1]).ok().map(|id| vec![id]);
    match step["type"].as_str()? {
        "ByteLevel" => Some(Template::default()),
        "BertProcessing" | "RobertaProcessing" => {
            Some(Template { before: id("cls")?, after: id("sep")? })
        }
        "TemplateProcessing" => {
            let is_text = |piece: &Value| piece.get("Sequence").or(piece.get("seq")).is_some();
            let pieces = step["single"].as_array()?;
            let (before, after) = pieces.split_at(pieces.iter().position(is_text)?);
            Some(Template { before: ids(step, before)?, after: ids(step, &after[1..])? })
        }
        _ => None,
    }
}

/// The older form names each special token, and the newer one has its ids in place.
fn ids(step: &Value, pieces: &[Value]) -> Option<Vec<u32>> {
    let mut ids = Vec::new();
    for piece in pieces {
        let named = piece["SpecialToken"]["id"].as_str().map(|name| &step["special_tokens"][name]);
        ids.extend(Vec::<u32>::deserialize(&named.unwrap_or(piece)["ids"]).ok()?);
    }
    Some(ids)
}
