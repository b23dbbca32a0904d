use genrekit::Result;
use genrekit::classical::{Gain, LevelFree, information_gain};
use genrekit::eval::SummaryTable;

use super::training_args::DataArgs;
use crate::console::{Console, Format};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  genrekit rank features.csv")]
pub struct Args {
    #[command(flatten)]
    data: DataArgs,
    /// Rank the raw features, not the loudness-normalized ones that models use
    #[arg(long)]
    raw: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut data = self.data.load(&self.data.options(console), console)?.data;
        if let Some(step) = LevelFree::fit(&data).filter(|_| !self.raw) {
            data = data.with_columns(step.columns(), step.apply(data.rows())?)?;
        }
        let gains = information_gain(&data);
        if self.format == Format::Json {
            return gains.iter().try_for_each(|gain| console.json(gain));
        }
        let row = |(rank, gain): (usize, &Gain)| {
            vec![gain.feature.clone(), rank.to_string(), format!("{:.3}", gain.bits)]
        };
        let header = ["feature", "rank", "bits"].map(String::from).into();
        console.lines(&SummaryTable { header, rows: (1..).zip(&gains).map(row).collect() }.lines())
    }
}
