//! Finds the drivers and layers that the registry names, in the places where Khronos's loader looks.

use std::ptr;

use windows_registry::{Key, LOCAL_MACHINE};
use windows_sys::{
    Win32::Devices::DeviceAndDriverInstallation::{
        DIGCF_PRESENT, GUID_DEVCLASS_COMPUTEACCELERATOR, GUID_DEVCLASS_DISPLAY, GUID_DEVCLASS_SOFTWARECOMPONENT,
        SP_DEVINFO_DATA, SPDRP_DRIVER, SetupDiDestroyDeviceInfoList, SetupDiEnumDeviceInfo, SetupDiGetClassDevsW,
        SetupDiGetDeviceRegistryPropertyW,
    },
    core::GUID,
};

const VENDORS_KEY: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
const LAYERS_KEY: &str = r"SOFTWARE\Khronos\OpenCL\Layers";
const CLASSES_KEY: &str = r"SYSTEM\CurrentControlSet\Control\Class";
/// A display adapter's driver may name its library on a software component that comes with it.
const DEVICE_CLASSES: [GUID; 3] =
    [GUID_DEVCLASS_DISPLAY, GUID_DEVCLASS_SOFTWARECOMPONENT, GUID_DEVCLASS_COMPUTEACCELERATOR];

/// Each one's library, and the key that names it.
pub fn registered_drivers() -> Vec<(String, String)> {
    let mut found: Vec<_> =
        DEVICE_CLASSES.into_iter().flat_map(keys_of_present_devices).filter_map(driver_of).collect();
    let enabled = numbers_in(VENDORS_KEY).into_iter().filter(|(_, is_disabled)| *is_disabled == 0);
    found.extend(enabled.map(|(library, _)| (library, format!(r"HKLM\{VENDORS_KEY}"))));
    found
}

pub fn registered_layers() -> Vec<String> {
    numbers_in(LAYERS_KEY).into_iter().map(|(library, _priority)| library).collect()
}

fn numbers_in(key: &str) -> Vec<(String, u32)> {
    let Ok(key) = LOCAL_MACHINE.open(key) else { return Vec::new() };
    key.values().into_iter().flatten().filter_map(|(name, value)| Some((name, value.try_into().ok()?))).collect()
}

/// Their names under [`CLASSES_KEY`], which also remembers devices that have been taken out.
fn keys_of_present_devices(class: GUID) -> Vec<String> {
    let mut device = SP_DEVINFO_DATA { cbSize: size_of::<SP_DEVINFO_DATA>() as u32, ..SP_DEVINFO_DATA::default() };
    let mut keys = Vec::new();
    // SAFETY: each size is that of its output. A list that could not be made is refused by the other calls.
    unsafe {
        let list = SetupDiGetClassDevsW(&class, ptr::null(), ptr::null_mut(), DIGCF_PRESENT);
        let mut index = 0;
        while SetupDiEnumDeviceInfo(list, index, &mut device) != 0 {
            let mut name = [0_u16; 128];
            let (start, size, unwanted) = (name.as_mut_ptr().cast(), size_of_val(&name) as u32, ptr::null_mut());
            if SetupDiGetDeviceRegistryPropertyW(list, &device, SPDRP_DRIVER, unwanted, start, size, unwanted) != 0 {
                keys.push(String::from_utf16_lossy(&name).trim_end_matches('\0').to_owned());
            }
            index += 1;
        }
        SetupDiDestroyDeviceInfoList(list);
    }
    keys
}

fn driver_of(device_key: String) -> Option<(String, String)> {
    let path = format!(r"{CLASSES_KEY}\{device_key}");
    let library = first_text(&LOCAL_MACHINE.open(&path).ok()?, "OpenCLDriverName")?;
    Some((library, format!(r"HKLM\{path}")))
}

/// Some drivers write one string, and some a list.
fn first_text(key: &Key, name: &str) -> Option<String> {
    let texts = key.get_multi_string(name).or_else(|_| key.get_string(name).map(|text| vec![text]));
    texts.ok()?.into_iter().next().filter(|text| !text.is_empty())
}
