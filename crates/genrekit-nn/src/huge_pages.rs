//! Has libtorch ask Linux for huge pages, unless the user has set `THP_MEM_ALLOC_ENABLE`.
//!
//! Each large tensor is fresh memory. In pages of 4 KiB, faulting it in takes longer than all of a
//! training step's arithmetic. libtorch's only switch is that variable, which it reads once.
#![expect(unsafe_code, reason = "the environment can be changed safely only before `main`")]

const SWITCH: &str = "THP_MEM_ALLOC_ENABLE";

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = ask_for_huge_pages;

extern "C" fn ask_for_huge_pages() {
    if std::env::var_os(SWITCH).is_none() {
        // SAFETY: the loader calls this before the program can start a thread that reads the
        // environment.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}
