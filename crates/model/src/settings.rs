//! What a kernel's arguments are set to. A launch reads each of them many times, so they have no lock: OpenCL itself
//! forbids setting them while another thread uses the kernel.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Unset,
    /// Perhaps set by an extension's function.
    Unknown,
    /// The value's size, and its first eight bytes.
    Value(usize, Option<usize>),
    Pointer(usize),
}

#[derive(Default)]
pub struct Settings(Box<[Slot]>);

#[derive(Default)]
struct Slot {
    variant: AtomicU8,
    size: AtomicUsize,
    bits: AtomicUsize,
}

impl Slot {
    #[inline]
    fn get(&self) -> Setting {
        let (size, bits) = (self.size.load(Relaxed), self.bits.load(Relaxed));
        match self.variant.load(Relaxed) {
            0 => Setting::Unset,
            1 => Setting::Unknown,
            2 => Setting::Pointer(bits),
            variant => Setting::Value(size, (variant == 4).then_some(bits)),
        }
    }

    fn set(&self, setting: Setting) {
        let (variant, size, bits) = match setting {
            Setting::Unset => (0, 0, 0),
            Setting::Unknown => (1, 0, 0),
            Setting::Pointer(address) => (2, 0, address),
            Setting::Value(size, None) => (3, size, 0),
            Setting::Value(size, Some(bits)) => (4, size, bits),
        };
        self.size.store(size, Relaxed);
        self.bits.store(bits, Relaxed);
        self.variant.store(variant, Relaxed);
    }
}

impl Settings {
    pub fn unset(count: usize) -> Self {
        Self((0..count).map(|_| Slot::default()).collect())
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Setting> {
        self.0.get(index).map(Slot::get)
    }

    pub fn set(&self, index: usize, setting: Setting) {
        self.0.get(index).inspect(|slot| slot.set(setting));
    }

    pub fn forget(&self) {
        self.0.iter().for_each(|slot| slot.set(Setting::Unknown));
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Setting> {
        self.0.iter().map(Slot::get)
    }
}

impl Clone for Settings {
    fn clone(&self) -> Self {
        let copy = Self::unset(self.0.len());
        self.iter().enumerate().for_each(|(index, setting)| copy.set(index, setting));
        copy
    }
}

#[test]
fn each_setting_is_read_as_it_was_set() {
    let settings = Settings::unset(1);
    assert_eq!([settings.get(0), settings.get(1)], [Some(Setting::Unset), None]);
    for setting in [Setting::Value(4, Some(0)), Setting::Value(9, None), Setting::Pointer(7), Setting::Unknown] {
        settings.set(0, setting);
        assert_eq!(settings.clone().get(0), Some(setting));
    }
}
