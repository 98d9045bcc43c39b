//! Telling a process from its forked children.

use std::process;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

/// The process in which this value was made.
pub(crate) enum Process {
    /// Compares a counter that a `pthread_atfork` handler advances, so it needs no system call.
    Counted(forkguard::Guard),
    /// Compares process ids. Only for a process that cannot safely install that handler.
    Id(u32),
}

impl Process {
    pub(crate) fn current() -> Self {
        static INSTALLED: AtomicBool = AtomicBool::new(false);
        static INSTALLER: AtomicU32 = AtomicU32::new(0);

        // The first guard installs the handler under a lock. If our parent began that and had not
        // finished when it forked, asking for a guard would wait for ever.
        if cfg!(unix) && !INSTALLED.load(SeqCst) {
            let id = process::id();
            if INSTALLER.compare_exchange(0, id, SeqCst, SeqCst).is_err_and(|other| other != id) {
                return Self::Id(id);
            }
        }
        let guard = forkguard::new();
        INSTALLED.store(true, SeqCst);
        Self::Counted(guard)
    }

    /// `false` in a process that was forked after this value was made.
    #[inline]
    pub(crate) fn is_current(&self) -> bool {
        match self {
            // A guard reports each fork only once, so we ask a copy.
            Self::Counted(guard) => !guard.clone().detected_fork(),
            Self::Id(id) => *id == process::id(),
        }
    }
}
