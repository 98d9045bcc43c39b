//! Rows that set one of our interfaces against one peer, on unseen and on warm text.

use anyhow::{Result, ensure};
use wordcache_benches::data::{self, DOCUMENT, Text, documents};
use wordcache_benches::race::Rounds;
use wordcache_benches::tokenizers::load;

use crate::board::Board;
use crate::board::Target::{self, AtLeast};

const NONE: Target = Target::None;
const BYTE_LEVEL: &[&str] = &["gpt2", "o200k"];

/// The targets for English, for code and data, for each other text and for the geometric mean.
type Targets = [Target; 4];

struct Duel {
    name: &'static str,
    /// Ours, then the peer.
    contenders: [&'static str; 2],
    tokenizers: &'static [&'static str],
    document: usize,
    unseen: Targets,
    warm: Targets,
}

const fn duel(
    name: &'static str,
    contenders: [&'static str; 2],
    tokenizers: &'static [&'static str],
) -> Duel {
    Duel { name, contenders, tokenizers, document: DOCUMENT, unseen: [NONE; 4], warm: [NONE; 4] }
}

const fn latin(least: f64, mean: Target) -> Targets {
    [AtLeast(least), AtLeast(least), NONE, mean]
}

const fn each(least: f64, mean: f64) -> Targets {
    [AtLeast(least), AtLeast(least), AtLeast(least), AtLeast(mean)]
}

const fn mean(least: f64) -> Targets {
    [NONE, NONE, NONE, AtLeast(least)]
}

const FASTOKENS: [&str; 2] = ["wordcache", "fastokens"];
const OVER_0_22: [&str; 2] = ["text-cache-0.22", "tokenizers-0.22"];

const TARGETED: Duel = Duel {
    unseen: [AtLeast(1.6), AtLeast(1.3), AtLeast(1.2), AtLeast(1.7)],
    warm: each(1.6, 2.5),
    ..duel("vs-fastokens", FASTOKENS, BYTE_LEVEL)
};

/// These run on the everyday texts too.
const AGAINST_FASTOKENS: [Duel; 4] = [
    TARGETED,
    Duel {
        name: "text-cache-vs-fastokens",
        contenders: ["text-cache-0.22", "fastokens"],
        ..TARGETED
    },
    Duel {
        document: 200,
        unseen: each(1.1, 1.1),
        ..duel("200B-vs-fastokens", FASTOKENS, BYTE_LEVEL)
    },
    duel("vs-fastokens", FASTOKENS, &["llama3", "qwen2-qwen3", "deepseek-v3", "ModernBERT-base"]),
];

const DUELS: [Duel; 7] = [
    Duel {
        unseen: each(1.0, 2.0),
        ..duel("vs-tokie", ["wordcache", "tokie"], &["bert-base-uncased"])
    },
    duel("vs-tokie", ["wordcache", "tokie"], &["gpt2", "o200k", "t5-small"]),
    Duel {
        unseen: latin(6.0, AtLeast(20.0)),
        warm: latin(100.0, NONE),
        ..duel("over-0.22", OVER_0_22, BYTE_LEVEL)
    },
    Duel {
        unseen: mean(3.0),
        ..duel("over-0.22", OVER_0_22, &["bert-base-uncased", "mistral-v1"])
    },
    duel("over-0.22", OVER_0_22, &["t5-small"]),
    Duel {
        unseen: latin(3.5, NONE),
        warm: latin(20.0, NONE),
        ..duel("over-tiktoken", ["text-cache-tiktoken", "tiktoken"], BYTE_LEVEL)
    },
    duel(
        "over-tiktoken-with-vocabulary",
        ["text-cache-tiktoken-vocabulary", "tiktoken"],
        BYTE_LEVEL,
    ),
];

pub fn rows(board: &mut Board, texts: &[Text], large: Option<&Text>) -> Result<()> {
    let everyday = data::everyday()?;
    let on_large = [Duel {
        unseen: [NONE, NONE, AtLeast(1.5), NONE],
        ..duel("large-vs-fastokens", FASTOKENS, BYTE_LEVEL)
    }];
    let groups: [(&[Duel], Vec<&Text>); 3] = [
        (&AGAINST_FASTOKENS, texts.iter().chain(&everyday).collect()),
        (&DUELS, texts.iter().collect()),
        (&on_large, large.into_iter().collect()),
    ];
    for (duels, texts) in groups {
        for duel in duels {
            duel.tokenizers.iter().try_for_each(|tokenizer| duel.rows(board, tokenizer, &texts))?;
        }
    }
    Ok(())
}

impl Duel {
    fn rows(&self, board: &mut Board, tokenizer: &str, texts: &[&Text]) -> Result<()> {
        let series =
            ["unseen", "warm"].map(|pass| format!("text/{pass}-{}/{tokenizer}", self.name));
        for Text { name, content } in texts {
            if !board.wants(&series, name) {
                continue;
            }
            let Ok(mut contenders) = self
                .contenders
                .map(|name| load(name, tokenizer))
                .into_iter()
                .collect::<Result<Vec<_>>>()
            else {
                board.row(&series[0], name, Err("fails"), NONE);
                continue;
            };
            let first = documents(content, self.document);
            let (unseen, sums) = Rounds::unseen(&first, &mut contenders);
            let agree = sums[0] == sums[1];
            ensure!(
                agree || self.contenders[1] == "tokie",
                "other ids for {name} in {}",
                series[0]
            );
            // Cut at other places, so that a cache of whole texts has nothing to offer.
            let seen: usize = first[first.len() / 2..].iter().map(|document| document.len()).sum();
            let again = documents(&content[content.len() - seen..], self.document * 8 / 7);
            let (warm, sums) = Rounds::timed(&again, &mut contenders);
            ensure!(
                !agree || sums[0] == sums[1] || self.contenders[1] == "tokie",
                "other ids for {name} in {}",
                series[1]
            );

            let kind = match name.as_str() {
                "english" => 0,
                "code" | "json" | "html" | "csv" => 1,
                _ => 2,
            };
            for (series, (rounds, targets)) in
                series.iter().zip([(unseen, self.unseen), (warm, self.warm)])
            {
                let ratio = agree.then(|| rounds.median(|times| times[1] / times[0]));
                board.row(series, name, ratio.ok_or("other-ids"), targets[kind]);
            }
        }
        if texts.len() > 1 {
            board.geomean(&series[0], &series[..1], self.unseen[3]);
            board.geomean(&series[1], &series[1..], self.warm[3]);
        }
        Ok(())
    }
}
