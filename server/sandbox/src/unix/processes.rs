//! The processes that this one can see.

pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub group: u32,
}

#[cfg(not(target_os = "linux"))]
pub fn all() -> impl Iterator<Item = Process> {
    let listed =
        std::process::Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]).output();
    let listed = listed.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let numbers: Vec<u32> = listed.split_whitespace().flat_map(str::parse).collect();
    let found = numbers.as_chunks().0.iter().map(|&[id, parent, group]| Process { id, parent, group });
    found.collect::<Vec<_>>().into_iter()
}

#[cfg(target_os = "linux")]
pub fn all() -> impl Iterator<Item = Process> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name before the last `)` may hold anything. The state, the parent and the group follow it.
        let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split(' ').skip(2);
        Some(Process { id, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    })
}
