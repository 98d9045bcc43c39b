//! The tokens that a file's `post_processor` puts around one text.
//!
//! In `tokenizers` 0.x each step turns a list of encodings into another. A template gives one encoding
//! for each of its pieces, so the step after a template of two pieces treats them as a pair of texts.

use serde::Deserialize;
use serde_json::Value;

use super::steps::flatten;
use crate::text::Template;

/// The ids of an encoding, with `None` in place of all those of the text.
type Encoding = Vec<Option<u32>>;

/// `None` if it is of no known form, or does not keep the text exactly once.
pub(super) fn read(component: &Value) -> Option<Template> {
    let steps = flatten(component, "processors");
    let all = steps.into_iter().try_fold(vec![vec![None]], apply)?.concat();
    let (before, after) = all.split_at(all.iter().position(Option::is_none)?);
    let ids = |ids: &[Option<u32>]| ids.iter().copied().collect::<Option<_>>();
    Some(Template { before: ids(before)?, after: ids(&after[1..])? })
}

fn apply(mut encodings: Vec<Encoding>, step: &Value) -> Option<Vec<Encoding>> {
    match step["type"].as_str()? {
        "ByteLevel" => {}
        kind @ ("BertProcessing" | "RobertaProcessing") => {
            let id = |key: &str| u32::deserialize(&step[key][1]).ok();
            for (index, encoding) in encodings.iter_mut().enumerate() {
                if index == 0 || kind == "RobertaProcessing" {
                    encoding.insert(0, Some(id(if index == 0 { "cls" } else { "sep" })?));
                }
                encoding.push(Some(id("sep")?));
            }
        }
        "TemplateProcessing" => {
            let form = ["single", "pair"].get(encodings.len().checked_sub(1)?)?;
            let pieces = step[form].as_array()?.iter();
            return pieces.map(|piece| fill(step, piece, &encodings)).collect();
        }
        _ => return None,
    }
    Some(encodings)
}

/// One piece of a template. The older form names each special token, and the newer one has its ids in place.
fn fill(step: &Value, piece: &Value, encodings: &[Encoding]) -> Option<Encoding> {
    if let Some(text) = piece["Sequence"]["id"].as_str().or(piece["seq"].as_str()) {
        return encodings.get(usize::from(text != "A")).cloned();
    }
    let named = piece["SpecialToken"]["id"].as_str().map(|name| &step["special_tokens"][name]);
    let ids = Vec::<u32>::deserialize(&named.unwrap_or(piece)["ids"]).ok()?;
    Some(ids.into_iter().map(Some).collect())
}
