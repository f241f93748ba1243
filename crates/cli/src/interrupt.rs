//! Ctrl-C, `kill` and a closed terminal, which must leave no unfinished output behind.

use std::ffi::c_int;

use signal_hook::consts::signal::*;

/// The signals that users, shells and batch schedulers end a program with.
const ENDING: [c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];

pub fn discard_outputs_on_signal() -> std::io::Result<()> {
    // A job under `nohup`, or in a script's background, must survive the signals that it ignores.
    let handled = ENDING.into_iter().filter(|&signal| !is_ignored(signal));
    // With SIGXFSZ caught, a write past `ulimit -f` fails with an error, as it does on a full disk.
    let mut signals = signal_hook::iterator::Signals::new(handled.chain([SIGXFSZ]))?;
    #[cfg(target_os = "linux")]
    catch_bus_error(&signals)?;
    let watch = move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            boskage_tensor_io::discard_unfinished(|| {
                if signal == SIGBUS {
                    crate::output::print_line(
                        "error: an input file was truncated while it was being read",
                    );
                    signal_hook::low_level::exit(1);
                }
                crate::output::print_line("\ninterrupted");
                // Dying of the signal tells a calling script to stop too.
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            });
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// `tensor` and `dataset` map their inputs, and touching a page that was cut from its file raises
/// SIGBUS. The thread that did so raises it again and again until the watcher ends the process.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn catch_bus_error(signals: &signal_hook::iterator::Signals) -> std::io::Result<()> {
    // SAFETY: this only removes the standard library's handler, which ours would go on to call.
    // That one is for stack overflows, which Linux reports by another signal.
    unsafe { libc::signal(SIGBUS, libc::SIG_DFL) };
    signals.add_signal(SIGBUS)
}

#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
