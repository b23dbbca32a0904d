//! The learning rate, early stopping and the best epoch, all as functions of the history. A resumed
//! run therefore needs no other state for them.

use std::f64::consts::PI;

use genrekit_core::Epoch;

use crate::network::Network;

/// The rate for the next epoch.
pub(crate) fn rate(network: &Network, history: &[Epoch]) -> f64 {
    let is_halving =
        |&stale: &usize| stale > 0 && network.plateau.is_some_and(|every| stale % every == 0);
    network.rate
        * 0.5f64.powi(epochs_without_improvement(history, 0.0).filter(is_halving).count() as i32)
}

/// The factor on the epoch's learning rate, when the fraction `done` of all steps is done.
pub(crate) fn rate_factor(network: &Network, done: f64) -> f64 {
    if network.cosine { (20.0 * done).min((1.0 + (PI * done).cos()) / 2.0) } else { 1.0 }
}

pub(crate) fn should_stop(network: &Network, history: &[Epoch]) -> bool {
    let stale = epochs_without_improvement(history, network.min_gain).last().unwrap_or(0);
    network.patience.is_some_and(|patience| stale >= patience)
}

/// Whether the last epoch has the best validation accuracy so far, or of those the lowest loss.
/// Without validation, the last is always the best.
pub(crate) fn is_best(history: &[Epoch]) -> bool {
    let score =
        |epoch: &Epoch| (epoch.validation_accuracy, epoch.validation_loss.map(|loss| -loss));
    history.last().is_some_and(|last| history.iter().all(|epoch| score(last) >= score(epoch)))
}

/// For each epoch, how many have passed since the training loss last fell by more than `gain`.
fn epochs_without_improvement(history: &[Epoch], gain: f64) -> impl Iterator<Item = usize> {
    history.iter().scan((f64::INFINITY, 0), move |(best, stale), epoch| {
        (*best, *stale) =
            if epoch.loss < *best - gain { (epoch.loss, 0) } else { (*best, *stale + 1) };
        Some(*stale)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(losses: &[f64]) -> Vec<Epoch> {
        losses.iter().map(|&loss| Epoch { loss, ..Epoch::default() }).collect()
    }

    #[test]
    fn the_rate_halves_on_plateaus_and_small_gains_do_not_delay_the_stop() {
        let network = Network::bbnn();
        assert_eq!(rate(&network, &history(&[2.0, 1.0, 1.0, 1.1])), 0.01);
        assert_eq!(rate(&network, &history(&[2.0, 1.0, 1.0, 1.1, 1.2, 0.5])), 0.005);
        assert_eq!(rate(&network, &history(&[1.0; 7])), 0.0025);
        let creeping = Vec::from_iter((0..11).map(|epoch| 1.0 - 0.0009 * f64::from(epoch)));
        assert!(!should_stop(&network, &history(&creeping[..10])));
        assert!(should_stop(&network, &history(&creeping)));
    }

    #[test]
    fn the_cosine_warms_up_and_ends_at_zero() {
        let factors = [0.025, 0.5, 1.0].map(|done| rate_factor(&Network::compact(), done));
        assert_eq!(factors, [0.5, 0.5, 0.0]);
        assert_eq!(rate_factor(&Network::cnn(), 1.0), 1.0);
    }

    #[test]
    fn the_best_epoch_is_the_most_accurate_on_validation() {
        let epoch = |(accuracy, loss)| Epoch {
            validation_accuracy: Some(accuracy),
            validation_loss: Some(loss),
            ..Epoch::default()
        };
        assert!(!is_best(&[(0.6, 2.0), (0.5, 1.0)].map(epoch)));
        assert!(is_best(&[(0.6, 2.0), (0.6, 1.0)].map(epoch)));
        assert!(is_best(&history(&[1.0, 2.0])));
    }
}
