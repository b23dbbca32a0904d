//! The choice of instruction set, made once for the kernels of every crate.

use std::sync::LazyLock;

use fearless_simd::Level;

/// Calls a `#[simd]` kernel at the chosen level: `run!(kernel(arguments))`.
#[doc(hidden)]
#[macro_export]
macro_rules! run {
    ($kernel:ident($($argument:expr),* $(,)?)) => {
        fearless_simd::dispatch!(*$crate::simd::LEVEL, simd => $kernel(simd, $($argument),*))
    };
}

#[doc(hidden)]
pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let limit = std::env::var("GENREKIT_SIMD").unwrap_or_default();
    levels().find(|(name, _)| *name == limit).map_or_else(Level::new, |(_, level)| level)
});

/// The instruction set that the kernels run on, such as `avx2`.
///
/// It is the best that the CPU has. On x86, the variable `GENREKIT_SIMD` may name a lower one:
/// `sse2`, `sse4.2` or `avx2`.
pub fn level() -> &'static str {
    let is_chosen = |level| std::mem::discriminant(&level) == std::mem::discriminant(&*LEVEL);
    levels().find(|&(_, level)| is_chosen(level)).map_or("portable", |(name, _)| name)
}

/// The levels that this CPU can run.
fn levels() -> impl Iterator<Item = (&'static str, Level)> {
    let best = Level::new();
    [
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse2", best.as_sse2().map(Level::Sse2)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx2", best.as_avx2().map(Level::Avx2)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx512", best.as_avx512().map(Level::Avx512)),
        #[cfg(target_arch = "aarch64")]
        ("neon", best.as_neon().map(Level::Neon)),
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        ("simd128", best.as_wasm_simd128().map(Level::WasmSimd128)),
        ("portable", Some(best)),
    ]
    .into_iter()
    .filter_map(|(name, level)| Some((name, level?)))
}
