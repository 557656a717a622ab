//! Turns a command of the spec into a job: what it sees, where, and with which variables.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use loopspec_sandbox::{Backend, Confinement, Destination, Job, Mount, Network, Service, toolchains};
use loopspec_stacks::calls::Call;

use loopspec_stacks::environment::Cache;
use loopspec_stacks::packages;

use super::environment::{self, Variables};
use super::{Registries, Workspace};
use crate::contract::Contract;
use crate::git::Repo;
use crate::machine::{home, workspaces_dir};
use crate::paths::as_path;
use crate::untrusted;

/// Where a confined agent finds the folder for its report.
const EXCHANGE: &str = "/run/loopspec/exchange";
const ITEM_FILE: &str = "/run/loopspec/item";

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Setup,
    /// `setup` again, on the agent's manifests: it reaches only the registries.
    Install,
    Check,
    /// A check that reaches no host at all.
    Holdout,
    /// `allowed` adds its model's hosts. A judge gets `judged`, read-only, in the workspace's place.
    Agent {
        exchange: &'a Path,
        allowed: &'a [Destination],
        judged: Option<&'a Path>,
    },
}

/// The part of every job that depends only on the machine and the contract.
pub struct Launcher {
    is_confined: bool,
    /// The sandbox shows folders at other paths than their own.
    pub has_mounts: bool,
    dir: String,
    passed: Vec<String>,
    allowed: Vec<Destination>,
    path: Vec<PathBuf>,
    shown: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    tool_homes: Vec<PathBuf>,
    /// Each cache, and whether `setup` fills it.
    caches: Vec<(Cache, bool)>,
    pub registries: Registries,
    /// `dependencies` is on.
    may_install: bool,
    pub services: Vec<Service>,
    /// The id and the file of a queue's item.
    pub item: Option<(String, PathBuf)>,
}

impl Launcher {
    /// `calls` are those of the agent and the checks, and `setup` those of `workspace.setup`.
    pub fn new(contract: &Contract, repo: &Repo, calls: &[&Call], setup: &[Call]) -> Result<Self> {
        let (spec, home) = (&contract.spec, home());
        let path: Vec<_> =
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|dir| dir.is_absolute()).collect();
        let common = repo.common_dir();
        let main_checkout = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common);
        let private = [repo.root.clone(), main_checkout.to_owned(), workspaces_dir()];
        let is_private = |path: &Path| private.iter().any(|dir| path.starts_with(dir) && !home.starts_with(dir));

        let in_home = |word: &str| {
            ["~/", "$HOME/"].iter().find_map(|mark| word.strip_prefix(mark)).map_or(word.into(), |rest| home.join(rest))
        };
        // A program or script outside the repository that the spec itself names is as much a tool as one on PATH.
        let all_calls = || calls.iter().copied().chain(setup);
        let named = all_calls().filter(|call| call.via.is_none()).flat_map(|call| call.executed_words());
        let named: Vec<_> = named.map(in_home).filter(|file| file.is_absolute() && file.is_file()).collect();
        let named_bins =
            named.iter().filter_map(|file| file.parent()).filter(|dir| dir.ends_with("bin")).map(Path::to_owned);
        let project_bins = environment::project_bins(repo.root.join(&contract.dir));
        let mut shown = toolchains(path.iter().cloned().chain(named_bins).chain(project_bins), &home);
        let locations = environment::locations();
        for extra in locations.toolchains.into_iter().chain(named) {
            if !loopspec_sandbox::is_system(&extra) && !shown.iter().any(|outer| extra.starts_with(outer)) {
                shown.push(extra);
            }
        }
        shown.retain(|path| !is_private(path));
        for entry in spec.workspace.expose.texts() {
            let joined = repo.root.join(&contract.dir).join(in_home(entry));
            let real = joined.canonicalize().unwrap_or_default();
            ensure!(real.exists(), "`workspace.expose` names `{entry}`, which is not there");
            ensure!(
                !is_private(&real),
                "`workspace.expose` names `{entry}`, inside the repository: use `workspace.copy`"
            );
            shown.push(if entry.contains("..") { real } else { joined });
        }

        let uses = |call: &Call, cache: &Cache| call.words.is(cache.tool);
        let caches = locations
            .caches
            .into_iter()
            .filter(|cache| cache.path.exists() || all_calls().any(|call| uses(call, cache)));
        let destination = |(host, port): (&str, _)| Destination { host: host.to_owned(), port };
        Ok(Self {
            is_confined: spec.guardrail.sandbox.get(),
            has_mounts: spec.guardrail.sandbox.get() && Backend::current().moves_paths(),
            dir: contract.dir.clone(),
            passed: spec.guardrail.env.texts().map(str::to_owned).collect(),
            allowed: spec.guardrail.network.iter().map(|host| destination(host.name_and_port())).collect(),
            path: path.into_iter().filter(|dir| !is_private(dir)).collect(),
            shown,
            hidden: private.into_iter().chain([home, common]).collect(),
            caches: caches
                .map(|cache| {
                    let is_filled = spec.guardrail.dependencies.get() || setup.iter().any(|call| uses(call, &cache));
                    (cache, is_filled)
                })
                .collect(),
            tool_homes: locations.tool_homes,
            registries: Registries::default(),
            may_install: spec.guardrail.dependencies.get(),
            services: Vec::new(),
            item: None,
        })
    }

    /// Where commands see the workspace. In the sandbox that is the checkout's own path, so that absolute paths in
    /// virtual environments and monorepo links lead to the workspace's code.
    pub fn seen_root<'a>(&self, workspace: &'a Workspace) -> &'a Path {
        if self.has_mounts { &workspace.repo.root } else { &workspace.folder.root }
    }

    pub fn seen_exchange<'a>(&self, exchange: &'a Path) -> &'a Path {
        self.seen(exchange, EXCHANGE)
    }

    fn seen<'a>(&self, path: &'a Path, mounted_at: &'static str) -> &'a Path {
        if self.has_mounts { Path::new(mounted_at) } else { path }
    }

    pub fn job(&self, workspace: &Workspace, role: Role, command: &str) -> Result<Job> {
        let root = match role {
            Role::Agent { judged: Some(judged), .. } if !self.has_mounts => judged,
            _ => self.seen_root(workspace),
        };
        let is_setup = matches!(role, Role::Setup);
        let (passed, registries) = (self.passed.iter().map(String::as_str), self.registries_for(role));
        let mut env = environment::variables(passed, is_setup || !self.is_confined, registries.is_some());
        env.extend(
            registries.iter().flat_map(|found| &found.variables).map(|(name, value)| (name.into(), value.into())),
        );
        if let Some((id, file)) = &self.item {
            let file = self.seen(file, ITEM_FILE);
            env.extend([("LOOP_ITEM".into(), id.into()), ("LOOP_ITEM_FILE".into(), file.into())]);
        }
        let has_services = matches!(role, Role::Check | Role::Holdout | Role::Agent { judged: None, .. });
        let services = if has_services { self.services.clone() } else { Vec::new() };
        if !services.is_empty() {
            env.insert(
                "TMPDIR".into(),
                if self.has_mounts { "/tmp".into() } else { workspace.fresh_folder("tmp")?.into() },
            );
        }
        let provisions = &workspace.provisions;
        let installed =
            if is_setup { provisions.provided.iter().collect() } else { Vec::from_iter(&provisions.dependencies) };
        let mut bins: Vec<PathBuf> = Vec::new();
        for path in installed.into_iter().map(|path| as_path(path)) {
            if !path.parent().is_some_and(|owner| Path::new(&self.dir).starts_with(owner)) {
                continue;
            }
            let copies = ["live/tree", "pristine/tree"].map(|tree| workspace.base.join(tree).join(path));
            let Some(kind) = copies.iter().find_map(|copy| packages::folder_at(copy)) else { continue };
            if let Some(variable) = kind.variable {
                env.entry(variable.into()).or_insert(root.join(path).into());
            }
            bins.extend(kind.bin.map(|bin| root.join(path).join(bin)));
        }
        bins.retain(|dir| env::join_paths([dir]).is_ok());
        env.insert("PATH".into(), env::join_paths(bins.iter().chain(&self.path))?);
        untrusted::make_parents(&workspace.folder.root, &Path::new(&self.dir).join("any"))?;
        let confinement = self.is_confined.then(|| self.confinement(workspace, role, root)).transpose()?;
        confinement.iter().for_each(|confinement| self.point_at_caches(&confinement.mounts, &mut env));
        // The agent may have broken a service, and must be able to mend it.
        let can_do_without_services = matches!(role, Role::Agent { .. });
        let (command, dir) = (command.to_owned(), root.join(&self.dir));
        Ok(Job { command, dir, env, confinement, services, can_do_without_services, ..Job::default() })
    }

    fn point_at_caches(&self, mounts: &[Mount], env: &mut Variables) {
        for (cache, _) in &self.caches {
            let Some((variable, option)) = cache.pointer else { continue };
            let mount = mounts.iter().find(|mount| mount.target() == cache.path);
            let Some(Mount::ReadOnly { from, to } | Mount::Writable { from, to }) = mount else { continue };
            let path = if self.has_mounts { to } else { from }.to_string_lossy();
            let value = env.entry(variable.into()).or_default();
            match option {
                "" => *value = path.into_owned().into(),
                // Options are split at spaces, with no way to quote one.
                _ if !path.contains(' ') => *value = format!("{option}{path} {}", value.to_string_lossy()).into(),
                _ => {}
            }
        }
    }

    fn registries_for(&self, role: Role) -> Option<&Registries> {
        let installs = matches!(role, Role::Setup | Role::Install)
            || (self.may_install && matches!(role, Role::Agent { judged: None, .. }));
        installs.then_some(&self.registries)
    }

    fn confinement(&self, workspace: &Workspace, role: Role, root: &Path) -> Result<Confinement> {
        let live = &workspace.folder.root;
        let mut mounts = vec![Mount::Scratch(home())];
        mounts.extend(self.tool_homes.iter().cloned().map(Mount::Scratch));
        mounts.extend(self.shown.iter().map(Mount::shown));
        let is_judge = matches!(role, Role::Agent { judged: Some(_), .. });
        for (cache, is_filled_by_setup) in self.caches.iter().filter(|_| !is_judge) {
            let shared = cache
                .shared
                .iter()
                .map(|part| cache.path.join(part))
                .filter(|part| !is_filled_by_setup && part.exists());
            let shared: Vec<_> = shared.collect();
            let own = workspace.base.join("live/caches").join(cache.private);
            if !shared.contains(&cache.path) {
                fs::create_dir_all(&own)?;
                mounts.push(Mount::Writable { from: own.clone(), to: cache.path.clone() });
            }
            for part in shared {
                if let Some(name) = part.strip_prefix(&cache.path).ok().filter(|name| !name.as_os_str().is_empty()) {
                    untrusted::make_parents(&own, &name.join("any"))?;
                }
                mounts.push(Mount::shown(part));
            }
        }
        mounts.push(match role {
            Role::Agent { judged: Some(judged), .. } => {
                Mount::ReadOnly { from: judged.to_owned(), to: root.to_owned() }
            }
            _ => Mount::Writable { from: live.clone(), to: root.to_owned() },
        });
        for path in workspace.provisions.read_only.iter().filter(|_| !is_judge).map(|path| as_path(path)) {
            let (from, to) = (workspace.base.join("pristine/tree").join(path), root.join(path));
            // bubblewrap would follow a link that the agent had put on the way to a mount point.
            if !untrusted::has_real_parents(live, path) {
                continue;
            }
            if live
                .join(path)
                .symlink_metadata()
                .is_ok_and(|found| found.is_symlink() || found.is_dir() != from.is_dir())
            {
                untrusted::remove(&live.join(path))?;
            }
            if let Some(kind) = packages::folder_at(&from) {
                mounts.extend(kind.scratch.iter().map(|name| Mount::Scratch(to.join(name))));
            }
            mounts.push(Mount::ReadOnly { from, to });
        }
        mounts.extend(
            self.item
                .iter()
                .map(|(_, file)| Mount::ReadOnly { from: file.clone(), to: self.seen(file, ITEM_FILE).into() }),
        );
        let mut hosts = if matches!(role, Role::Holdout) { Vec::new() } else { self.allowed.clone() };
        hosts.extend(self.registries_for(role).iter().flat_map(|found| found.hosts.clone()));
        if let Role::Agent { exchange, allowed, .. } = role {
            hosts.extend_from_slice(allowed);
            mounts.push(Mount::Writable { from: exchange.to_owned(), to: self.seen_exchange(exchange).into() });
        }
        let network = match role {
            Role::Setup => Network::Whole,
            _ => Network::Only { allowed: hosts, sockets: workspace.base.join("sockets") },
        };
        Ok(Confinement { mounts, hidden: self.hidden.clone(), network })
    }
}
