//! Where a network runs, and in what precision.

use std::fmt;
use std::process::Command;
use std::str::FromStr;
use std::sync::LazyLock;

use genrekit_core::{Error, Result, parallel};
use serde::{Deserialize, Serialize};
use tch::{Cuda, Kind, Tensor};

use crate::torch;

/// A processor. As text it is `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Device {
    /// The first GPU that libtorch has kernels for, and else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this number.
    Cuda(usize),
}

impl Device {
    /// The device that will be used. A GPU that is absent or unusable is an error, never the CPU in its place.
    pub fn resolve(self) -> Result<Self> {
        let index = match self {
            Self::Auto => {
                return Ok((0..Cuda::device_count() as usize)
                    .find(|&index| try_kernel(index).is_ok())
                    .map_or(Self::Cpu, Self::Cuda));
            }
            Self::Cpu => return Ok(Self::Cpu),
            Self::Cuda(index) => index,
        };
        let cause = match Cuda::device_count() as usize {
            count if index < count => match try_kernel(index) {
                Ok(()) => return Ok(self),
                Err(error) => format!("this libtorch does not run on that GPU; {error}"),
            },
            _ if !tch::utils::has_cudart() => {
                "this program has not loaded libtorch_cuda".to_owned()
            }
            0 => "libtorch finds no NVIDIA GPU with a working driver".to_owned(),
            count => format!("the last GPU is cuda:{}", count - 1),
        };
        Err(Error::Unsupported(format!("the device {self}: {cause}")))
    }

    pub(crate) fn to_torch(self) -> Result<tch::Device> {
        Ok(match self.resolve()? {
            Self::Cuda(index) => tch::Device::Cuda(index),
            _ => tch::Device::Cpu,
        })
    }
}

/// libtorch lists every GPU, also those that are older or newer than all its kernels.
fn try_kernel(index: usize) -> Result<()> {
    let sum = || Tensor::f_ones([2], (Kind::Float, tch::Device::Cuda(index)))?.f_sum(Kind::Float);
    torch(|| sum()?.f_double_value(&[])).map(drop)
}

/// Whether every GPU computes in bfloat16 itself, as those from compute capability 8 do. tch
/// cannot tell, so this asks the driver's own program.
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

/// Gives libtorch as many threads as genrekit may use from this one.
pub(crate) fn use_jobs() {
    let jobs = parallel::jobs() as i32;
    // Setting it throws away cached kernels.
    if tch::get_num_threads() != jobs {
        tch::set_num_threads(jobs);
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => (other
                .strip_prefix("cuda:")
                .and_then(|index| index.parse().ok())
                .map(Self::Cuda))
            .ok_or_else(|| {
                Error::parameter("device", format!("{text:?} is not auto, cpu, cuda or cuda:N"))
            }),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

impl TryFrom<String> for Device {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Device> for String {
    fn from(device: Device) -> Self {
        device.to_string()
    }
}

/// The type of the values that flow through a network in training. Weights, the optimizer and
/// prediction always use 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// bfloat16 on a GPU of compute capability 8 or more, and else float32.
    #[default]
    Auto,
    /// 32 bits.
    Float32,
    /// 16 bits with the range of 32, so that gradients need no scaling.
    Bfloat16,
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
    fn a_gpu_that_runs_no_kernel_fails_the_trial() {
        assert!(try_kernel(99).is_err());
    }
}
