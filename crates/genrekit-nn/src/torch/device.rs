//! Where a network runs, and in what precision.

use std::process::Command;
use std::sync::LazyLock;

use genrekit_core::{Device, Error, Result};
use genrekit_support::parallel;
use tch::{Cuda, Kind, Tensor};

use super::errors::torch;
use crate::network::Precision;

/// The device that libtorch will use for `device`. It fails for a GPU that is absent or unusable,
/// and never falls back to the CPU.
pub fn resolve_device(device: Device) -> Result<Device> {
    let count = || Cuda::device_count() as usize;
    let index = match device {
        Device::Auto => {
            return Ok((0..count())
                .find(|&index| try_kernel(index).is_ok())
                .map_or(Device::Cpu, Device::Cuda));
        }
        Device::Cpu => return Ok(device),
        Device::Cuda(index) => index,
    };
    let cause = match count() {
        count if index < count => match try_kernel(index) {
            Ok(()) => return Ok(device),
            Err(error) => format!("this libtorch does not run on that GPU; {error}"),
        },
        _ if !tch::utils::has_cudart() => "this program has not loaded libtorch_cuda".to_owned(),
        0 => "libtorch finds no NVIDIA GPU with a working driver".to_owned(),
        count => format!("the last GPU is cuda:{}", count - 1),
    };
    Err(Error::Unsupported(format!("the device {device}: {cause}")))
}

pub(crate) fn to_torch(device: Device) -> Result<tch::Device> {
    Ok(match resolve_device(device)? {
        Device::Cuda(index) => tch::Device::Cuda(index),
        _ => tch::Device::Cpu,
    })
}

/// Runs a small kernel on a GPU. libtorch also lists GPUs that are too old or too new for it.
fn try_kernel(index: usize) -> Result<()> {
    let sum = || Tensor::f_ones([2], (Kind::Float, tch::Device::Cuda(index)))?.f_sum(Kind::Float);
    torch(|| sum()?.f_double_value(&[])).map(drop)
}

/// Whether a device has instructions for products of bfloat16.
pub(crate) fn has_bfloat16(device: tch::Device) -> bool {
    #[cfg(target_arch = "x86_64")]
    if device == tch::Device::Cpu {
        return is_x86_feature_detected!("avx512bf16");
    }
    device.is_cuda() && gpus_have_bfloat16()
}

/// Whether every GPU supports bfloat16 natively, as those from compute capability 8 do. tch cannot
/// tell, so this asks `nvidia-smi`.
fn gpus_have_bfloat16() -> bool {
    static HAVE: LazyLock<bool> = LazyLock::new(|| {
        let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
        let answer = Command::new("nvidia-smi").args(query).output();
        answer.is_ok_and(|answer| are_all_at_least_8(&String::from_utf8_lossy(&answer.stdout)))
    });
    *HAVE
}

fn are_all_at_least_8(capabilities: &str) -> bool {
    let is_new = |line: &str| line.trim().parse::<f32>().is_ok_and(|capability| capability >= 8.0);
    !capabilities.trim().is_empty() && capabilities.trim().lines().all(is_new)
}

/// Gives libtorch as many threads as genrekit may use from the calling thread.
pub(crate) fn set_torch_threads() {
    let jobs = parallel::jobs() as i32;
    // Setting it throws away cached kernels.
    if tch::get_num_threads() != jobs {
        tch::set_num_threads(jobs);
    }
}

impl Precision {
    pub(crate) fn kind(self, device: tch::Device) -> Kind {
        let is_half = self == Self::Bfloat16
            || (self == Self::Auto && device.is_cuda() && gpus_have_bfloat16());
        if is_half { Kind::BFloat16 } else { Kind::Float }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bfloat16_needs_every_gpu_to_be_new_enough() {
        assert!(are_all_at_least_8("8.6\r\n12.0\r\n"));
        for answer in ["7.5\n", "9.0\n6.1\n", "", "Field \"compute_cap\" is not a valid field"] {
            assert!(!are_all_at_least_8(answer), "{answer}");
        }
    }

    #[test]
    fn a_missing_gpu_fails_the_kernel_test() {
        assert!(try_kernel(99).is_err());
    }
}
