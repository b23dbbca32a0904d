//! Huge pages for large allocations.

/// Asks Linux to back a large vector's untouched memory with huge pages, as NumPy does. Faulting
/// in pages of 4 KiB takes twice as long as the STFT that fills them.
#[cfg_attr(target_os = "linux", expect(unsafe_code))]
pub fn with_huge_pages<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 2 << 20;
        let start = values.as_ptr().cast::<u8>().cast_mut();
        let skipped = start.align_offset(PAGE);
        let length = (values.capacity() * size_of::<T>()).saturating_sub(skipped) / PAGE * PAGE;
        if length > 0 {
            // SAFETY: the range lies in the vector's memory, and the advice changes no content.
            // A kernel that refuses it keeps small pages.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    values
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_content_is_kept() {
        for length in [0, 5, 3_000_000] {
            let values = Vec::from_iter(0..length);
            assert!(super::with_huge_pages(values.clone()) == values);
        }
    }
}
