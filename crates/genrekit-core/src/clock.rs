/// Formats a time as minutes and seconds, with hours if there are any.
///
/// ```
/// assert_eq!([59.7, 3725.0].map(genrekit_core::clock), ["1:00", "1:02:05"]);
/// ```
pub fn clock(seconds: f64) -> String {
    let all = seconds.round() as u64;
    match (all / 3600, all / 60 % 60, all % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
