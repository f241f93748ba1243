//! Finding the cards that Vulkan offers, and what each can do.

use std::sync::Arc;

use ash::vk;

use crate::driver::Specs;

pub(super) struct Instance {
    pub raw: ash::Instance,
    _loader: ash::Entry,
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: everything made from the instance holds it, and so has gone.
        unsafe { self.raw.destroy_instance(None) }
    }
}

/// A card that can run our kernels.
pub(crate) struct Adapter {
    pub(super) instance: Arc<Instance>,
    pub(super) card: vk::PhysicalDevice,
    pub(super) family: u32,
    pub(super) specs: Specs,
    integrated: bool,
}

/// The usable cards, discrete ones first, or why there is none.
pub(crate) fn adapters() -> Result<Vec<Adapter>, String> {
    // SAFETY: loading Vulkan runs only its own initialisers, and the infos outlive their calls.
    let (instance, cards) = unsafe {
        let loader = ash::Entry::load().map_err(|_| "no loader")?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let raw = loader.create_instance(&info, None).map_err(|_| "no driver")?;
        let instance = Arc::new(Instance { raw, _loader: loader });
        let cards = instance.raw.enumerate_physical_devices().unwrap_or_default();
        (instance, cards)
    };
    let mut usable = Vec::new();
    let mut refusals = Vec::new();
    for card in cards {
        match examine(&instance, card) {
            Ok(adapter) => usable.push(adapter),
            Err(refusal) => refusals.push(refusal),
        }
    }
    usable.sort_by_key(|adapter| (adapter.specs.software, adapter.integrated));
    match (usable.is_empty(), refusals.is_empty()) {
        (true, true) => Err("no card".into()),
        (true, false) => Err(refusals.join(", ")),
        (false, _) => Ok(usable),
    }
}

fn examine(instance: &Arc<Instance>, card: vk::PhysicalDevice) -> Result<Adapter, String> {
    let raw = &instance.raw;
    // SAFETY: `card` came from this instance.
    let basic = unsafe { raw.get_physical_device_properties(card) };
    let name = basic.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
    let software = basic.device_type == vk::PhysicalDeviceType::CPU;
    if software && std::env::var_os("VK_DRIVER_FILES").is_none() {
        return Err(format!("{name} is software, and VK_DRIVER_FILES does not select it"));
    }
    if basic.api_version < vk::API_VERSION_1_3 {
        return Err(format!("{name} lacks Vulkan 1.3"));
    }

    let mut planes = vk::PhysicalDeviceSubgroupProperties::default();
    let mut newer = vk::PhysicalDeviceVulkan12Features::default();
    // SAFETY: as above, and Vulkan 1.3 knows every struct in these chains.
    let (core, families, extensions) = unsafe {
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut planes);
        raw.get_physical_device_properties2(card, &mut properties);
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut newer);
        raw.get_physical_device_features2(card, &mut features);
        let families = raw.get_physical_device_queue_family_properties(card);
        let extensions = raw.enumerate_device_extension_properties(card).unwrap_or_default();
        (features.features, families, extensions)
    };
    let family = families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let mut names = extensions.iter().filter_map(|it| it.extension_name_as_c_str().ok());
    let plane_operations = vk::SubgroupFeatureFlags::ARITHMETIC | vk::SubgroupFeatureFlags::SHUFFLE;
    let needs = [
        ("compute queues", family.is_some()),
        ("64-bit floats", core.shader_float64 == vk::TRUE),
        ("64-bit integers", core.shader_int64 == vk::TRUE),
        ("64-bit atomics", newer.shader_buffer_int64_atomics == vk::TRUE),
        ("subgroup arithmetic", planes.supported_operations.contains(plane_operations)),
        ("push descriptors", names.any(|name| name == ash::khr::push_descriptor::NAME)),
    ];
    if let Some((need, _)) = needs.iter().find(|(_, met)| !met) {
        return Err(format!("{name} lacks {need}"));
    }

    let limits = basic.limits;
    let most = limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
    // Vulkan does not say how many processors a card has. Software pays for every thread.
    let (processors, most_threads) =
        if software { (3, 32) } else { (128, 1 << most.min(1024).ilog2()) };
    let specs = Specs {
        name,
        software,
        plane: planes.subgroup_size as usize,
        threads: most_threads.min(256),
        most_threads,
        processors,
        shared_bytes: limits.max_compute_shared_memory_size as usize,
        buffer_bytes: limits.max_storage_buffer_range.min(2 << 30) as usize,
    };
    let integrated = basic.device_type != vk::PhysicalDeviceType::DISCRETE_GPU;
    let family = family.unwrap_or_default() as u32;
    Ok(Adapter { instance: Arc::clone(instance), card, family, specs, integrated })
}
