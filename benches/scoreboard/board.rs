//! Rows, targets and the filter.

use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

/// A measured figure, or why there is none.
pub type Figure = Result<f64, &'static str>;

pub struct Board {
    filter: String,
    /// The figures so far of each series that ends in a geometric mean.
    series: BTreeMap<String, Vec<Figure>>,
}

impl Board {
    pub fn new(filter: String) -> Self {
        Self { filter, series: BTreeMap::new() }
    }

    /// Whether the filter leaves any row `SERIES/CASE` or `SERIES/geomean`. Work is skipped if not.
    pub fn wants(&self, series: &[impl AsRef<str>], case: &str) -> bool {
        let names = series
            .iter()
            .flat_map(|series| [case, "geomean"].map(|case| format!("{}/{case}", series.as_ref())));
        names.into_iter().any(|name| name.contains(&self.filter))
    }

    /// Prints the row `SERIES/CASE`.
    pub fn row(&mut self, series: &str, case: &str, figure: impl Into<Measured>, target: Target) {
        let Measured(figure) = figure.into();
        self.series.entry(series.into()).or_default().push(figure);
        let name = format!("{series}/{case}");
        let (target, met) = match target {
            Target::None => ("-".into(), None),
            Target::AtLeast(least) => {
                (format!(">={least}"), Some(figure.is_ok_and(|figure| figure >= least)))
            }
            Target::AtMost(most) => {
                (format!("<={most}"), Some(figure.is_ok_and(|figure| figure <= most)))
            }
        };
        if name.contains(&self.filter) {
            let measured = figure.map_or_else(String::from, |figure| format!("{figure:.3}"));
            println!(
                "{name}\t{measured}\t{target}\t{}",
                met.map_or("-", |met| if met { "ok" } else { "short" })
            );
        }
    }

    /// Prints the geometric mean of the rows of some series as `NAME/geomean`, if there are any.
    pub fn geomean(&mut self, name: &str, series: &[impl AsRef<str>], target: Target) {
        let figures: Vec<Figure> = series
            .iter()
            .filter_map(|series| self.series.get(series.as_ref()))
            .flatten()
            .copied()
            .collect();
        if !figures.is_empty() {
            let sum: Figure = figures.iter().map(|figure| figure.map(f64::ln)).sum();
            let kept = self.series.remove(name);
            self.row(name, "geomean", sum.map(|sum| (sum / figures.len() as f64).exp()), target);
            self.series.insert(name.into(), kept.unwrap_or_default());
        }
    }
}

pub struct Measured(Figure);

impl From<f64> for Measured {
    fn from(figure: f64) -> Self {
        Self(Ok(figure))
    }
}

impl From<Figure> for Measured {
    fn from(figure: Figure) -> Self {
        Self(figure)
    }
}
