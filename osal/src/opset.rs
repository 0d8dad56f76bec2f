//! An operation set: modules stacked so that each name has one winning definition.
//!
//! It is immutable. DAGs are parsed, flattened and matched with plugins on first use, and the results are kept.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_support::{Diagnostic, Span, did_you_mean};

use crate::claims::Verdicts;
use crate::dag::{Family, Member};
use crate::doubts::Doubts;
use crate::flat::{Root, expand};
use crate::plugin::{Behaviour, library};
use crate::search::SHIPPED;
use crate::{Dag, DagError, Flat, Module, OpError, Operation, Origin, PluginOp, Ports, dag};

index_vec::define_index_type! {
    /// An operation of an [`Opset`]. It keeps its name in every set derived from that one.
    pub struct OpId = u32;
}

/// All the operations that a machine can name. Clones share their contents.
#[derive(Clone)]
pub struct Opset(Arc<Contents>);

#[derive(Default)]
struct Contents {
    /// First the one that wins.
    layers: Vec<Arc<Layer>>,
    entries: IndexVec<OpId, Entry>,
    /// The operations that belong to no family.
    single: Arc<[OpId]>,
    by_name: FxHashMap<String, OpId>,
    /// For each name of declared state, the operations that use it.
    sharers: OnceLock<FxHashMap<&'static str, Vec<OpId>>>,
    doubts: Doubts,
    /// Shared with every set that is made from this one.
    verdicts: Arc<Verdicts>,
}

struct Layer {
    module: Module,
    origin: Origin,
    plugin: OnceLock<Result<Option<Arc<Behaviour>>, Diagnostic>>,
}

type Derived<T> = OnceLock<Result<Arc<T>, OpError>>;

struct Entry {
    source: Source,
    /// Most entries are never used, so they are kept small.
    worked: OnceLock<Box<Worked>>,
}

#[derive(Clone)]
struct Source {
    layer: Arc<Layer>,
    /// The operation's place in the layer's module, or that of its family.
    index: usize,
    /// Which member of that family, unless it is the one that is written.
    member: Option<Member>,
    is_in_family: bool,
}

struct Worked {
    member: Option<Operation>,
    dags: Box<[Derived<Dag>]>,
    flat: Derived<Flat>,
    derived: OnceLock<Operation>,
}

impl Entry {
    fn new(source: Source) -> Self {
        Self { source, worked: OnceLock::new() }
    }

    fn written(&self) -> &Operation {
        &self.source.layer.module.operations()[self.source.index]
    }

    fn worked(&self) -> &Worked {
        self.worked.get_or_init(|| {
            let member = self.source.member.and_then(|member| Some(Family::of(self.written())?.operation(member)));
            let dags = self.written().dags.iter().map(|_| OnceLock::new()).collect();
            Box::new(Worked { member, dags, flat: OnceLock::new(), derived: OnceLock::new() })
        })
    }
}

/// What gives an operation its behaviour.
pub(crate) enum Definition {
    Dag(Arc<Dag>),
    Plugin,
}

impl Opset {
    /// The operations built into tram, whatever lies on the search path.
    pub fn shipped() -> Self {
        static SHARED: LazyLock<Opset> = LazyLock::new(|| {
            let modules = SHIPPED.map(|(name, text)| (Module::shipped(name, text), Origin::Shipped));
            Opset(Arc::default()).extended(modules.into(), Doubts::default())
        });
        SHARED.clone()
    }

    /// This set with `module` in front, so that its operations win. Existing ids stay valid.
    #[must_use]
    pub fn with_module(&self, module: Module) -> Self {
        let mut doubts = self.0.doubts.clone();
        doubts.put_in_front(&module);
        self.extended(vec![(module, Origin::Chosen)], doubts)
    }

    /// This set with `modules` in front, of which the first wins, and with `doubts` in place of its own.
    pub(crate) fn extended(&self, modules: Vec<(Module, Origin)>, doubts: Doubts) -> Self {
        if modules.is_empty() && doubts.errors.is_empty() && doubts.illegible.is_none() {
            return self.clone();
        }
        // What was derived cannot be kept: any name in any DAG may now mean something else.
        let mut entries: IndexVec<OpId, _> = self.0.entries.iter().map(|it| Entry::new(it.source.clone())).collect();
        let mut by_name = self.0.by_name.clone();
        let mut layers: Vec<_> = modules
            .into_iter()
            .map(|(module, origin)| Arc::new(Layer { module, origin, plugin: OnceLock::new() }))
            .collect();
        let mut is_settled = FxHashSet::default();
        for layer in &layers {
            let definitions = layer.module.definitions();
            entries.raw.reserve(definitions.len());
            by_name.reserve(definitions.len());
            for (name, index, member) in definitions {
                let is_in_family = member.is_some() || Family::of(&layer.module.operations()[index]).is_some();
                let entry = Entry::new(Source { layer: layer.clone(), index, member, is_in_family });
                let id = *by_name.entry(name).or_insert(entries.next_idx());
                if id == entries.next_idx() {
                    entries.push(entry);
                    is_settled.insert(id);
                } else if is_settled.insert(id) {
                    entries[id] = entry;
                }
            }
        }
        layers.extend_from_slice(&self.0.layers);
        let single = entries.indices().filter(|&id| !entries[id].source.is_in_family).collect();
        let verdicts = self.0.verdicts.clone();
        Self(Arc::new(Contents { layers, entries, single, by_name, sharers: OnceLock::new(), doubts, verdicts }))
    }

    /// Every operation that belongs to no [family](Self::family): the shipped names first, then the others in file order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = OpId> + Clone + use<> {
        let single = self.0.single.clone();
        (0..single.len()).map(move |index| single[index])
    }

    /// Every operation, with all the members of every family. The ids run from 0, with no gap.
    pub fn all_ids(&self) -> impl ExactSizeIterator<Item = OpId> + Clone + use<> {
        (0..self.0.entries.len()).map(OpId::new)
    }

    /// The operation as which this one's family is written, such as ADD8X4 for ADD16X8, if it belongs to one.
    pub fn family(&self, id: OpId) -> Option<&Operation> {
        self.0.entries[id].source.is_in_family.then(|| self.0.entries[id].written())
    }

    /// Whether the operation stands in its file, and is not just one more member of a family.
    pub fn is_written(&self, id: OpId) -> bool {
        self.0.entries[id].source.member.is_none()
    }

    /// The operation of this name, ignoring case.
    pub fn find(&self, name: &str) -> Option<OpId> {
        self.0.by_name.get(name).or_else(|| self.0.by_name.get(&name.to_ascii_uppercase())).copied()
    }

    /// Like [`find`](Self::find), with an error that suggests what may have been meant.
    pub fn require(&self, name: &str) -> Result<OpId, Diagnostic> {
        let unknown = || Diagnostic::error("op-unknown", format!("unknown operation `{name}`"));
        let lost = || self.0.doubts.errors.get(&name.to_ascii_uppercase()).cloned();
        self.find(name).ok_or_else(|| lost().unwrap_or_else(|| unknown().with_remedy(self.remedy_for(name))))
    }

    /// The operation as its file states it. For its flags, shared state and addresses, ask [`derived`](Self::derived).
    pub fn operation(&self, id: OpId) -> &Operation {
        let entry = &self.0.entries[id];
        entry.source.member.and_then(|_| entry.worked().member.as_ref()).unwrap_or_else(|| entry.written())
    }

    /// The operation as tools must treat it.
    ///
    /// - It has the flags and shared state of its file and of all that its definition calls, and the flags that its
    ///   primitives call for.
    /// - It affects every other operation that uses any of its declared state.
    /// - Without a DAG it has side effects, since nothing shows that it has none.
    /// - An input is an address only if the definition uses it as nothing else.
    /// - No input is marked to swap; see [`swaps`](Self::swaps).
    pub fn derived(&self, id: OpId) -> &Operation {
        self.0.entries[id].worked().derived.get_or_init(|| self.derive(id))
    }

    /// The operations whose definitions use declared state of this name.
    pub fn sharers(&self, state: &str) -> &[OpId] {
        self.0.sharers.get_or_init(|| self.find_sharers()).get(state).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn doubts(&self) -> &Doubts {
        &self.0.doubts
    }

    /// Why the definition that won may not be the one that is meant, if so.
    pub fn doubt(&self, id: OpId) -> Option<&Diagnostic> {
        self.0.doubts.errors.get(&self.operation(id).name)
    }

    pub(crate) fn verdicts(&self) -> &Verdicts {
        &self.0.verdicts
    }

    /// The module whose definition won.
    pub fn module_of(&self, id: OpId) -> &Module {
        &self.0.entries[id].source.layer.module
    }

    /// How that module came to be here.
    pub fn origin_of(&self, id: OpId) -> Origin {
        self.0.entries[id].source.layer.origin
    }

    /// Where the operation's name stands in its file.
    pub(crate) fn span_of(&self, id: OpId) -> Option<Span> {
        self.module_of(id).name_span(self.0.entries[id].source.index)
    }

    /// Where the whole text of one of the operation's DAGs stands in its file.
    pub(crate) fn span_of_dag(&self, id: OpId, index: usize) -> Option<Span> {
        self.module_of(id).dag_span(self.0.entries[id].source.index, index, 0..self.operation(id).dags[index].len())
    }

    /// Every module, first the one that wins.
    pub fn modules(&self) -> impl Iterator<Item = (&Module, Origin)> {
        self.0.layers.iter().map(|layer| (&layer.module, layer.origin))
    }

    /// Parses `text` as a DAG for `operation`, which need not be in the set.
    pub fn parse_dag(&self, operation: &Operation, text: &str) -> Result<Dag, DagError> {
        dag::parse(text, operation, self)
    }

    /// The graph of the operation's DAG text with this index. Panics if it has none.
    pub fn dag(&self, id: OpId, index: usize) -> Result<Arc<Dag>, OpError> {
        let (entry, operation) = (&self.0.entries[id], self.operation(id));
        let parse = || match self.parse_dag(operation, &operation.dags[index]) {
            Ok(dag) => Ok(Arc::new(dag)),
            Err(error) => {
                let span = entry.source.layer.module.dag_span(entry.source.index, index, error.span.clone());
                Err(OpError::Dag { operation: operation.name.clone(), index, error: Box::new(error), span })
            }
        };
        entry.worked().dags[index].get_or_init(parse).clone()
    }

    /// The ways to perform the operation with other operations, in file order: its valid DAGs that call neither an
    /// intrinsic nor the operation itself. Recipes of different operations may form cycles.
    ///
    /// These are claims. Use one only as far as it is [proved](Self::proves).
    pub fn recipes(&self, id: OpId) -> Vec<Arc<Dag>> {
        let dags = self.written_dags(id).filter_map(|index| self.dag(id, index).ok());
        dags.filter(|dag| !dag.has_intrinsics() && dag.calls().all(|callee| callee != id)).collect()
    }

    /// The operation's flat form on [word-sized ports](Ports::words), as a compiler sees it.
    pub fn flatten(&self, id: OpId) -> Result<Arc<Flat>, OpError> {
        let flatten = || self.flatten_on(id, &Ports::words(self.operation(id))).map(Arc::new);
        self.0.entries[id].worked().flat.get_or_init(flatten).clone()
    }

    /// The operation's flat form on these ports.
    pub fn flatten_on(&self, id: OpId, ports: &Ports) -> Result<Flat, OpError> {
        expand(self, self.operation(id), Root::Definition(id), ports)
    }

    /// The flat form of any DAG that was parsed for `operation` against this set.
    pub fn flatten_dag(&self, operation: &Operation, dag: &Dag, ports: &Ports) -> Result<Flat, OpError> {
        expand(self, operation, Root::Dag(dag), ports)
    }

    /// The same for the meaning of a row of an instruction table, which may have a fused multiply-add.
    pub fn flatten_row(&self, operation: &Operation, dag: &Dag, ports: &Ports) -> Result<Flat, OpError> {
        expand(self, operation, Root::Row(dag), ports)
    }

    /// The plugin's implementation of the operation. There is one for each [`PluginCall`](crate::Primitive::PluginCall).
    pub fn plugin(&self, id: OpId) -> Option<PluginOp> {
        self.find_plugin(id).ok().flatten()
    }

    /// Which DAG defines the operation: the first that is not blank, unless it calls the operation itself.
    pub fn defining_dag(&self, id: OpId) -> Option<usize> {
        self.written_dags(id).next().filter(|&index| !self.calls_itself(id, index))
    }

    pub(crate) fn calls_itself(&self, id: OpId, index: usize) -> bool {
        self.dag(id, index).is_ok_and(|dag| dag.calls().any(|callee| callee == id))
    }

    /// The defining DAG, else the plugin, else a first DAG that will turn out to be a cycle.
    pub(crate) fn definition(&self, id: OpId) -> Result<Option<Definition>, OpError> {
        if let Some(doubt) = self.doubt(id) {
            return Err(OpError::InDoubt(Box::new(doubt.clone())));
        }
        if self.defining_dag(id).is_none() && self.find_plugin(id)?.is_some() {
            return Ok(Some(Definition::Plugin));
        }
        self.written_dags(id).next().map(|index| self.dag(id, index).map(Definition::Dag)).transpose()
    }

    /// The indices of the DAG texts that are not blank.
    pub(crate) fn written_dags(&self, id: OpId) -> impl Iterator<Item = usize> {
        self.operation(id).dags.iter().enumerate().filter(|(_, text)| !text.trim().is_empty()).map(|(index, _)| index)
    }

    fn find_plugin(&self, id: OpId) -> Result<Option<PluginOp>, OpError> {
        let layer = &self.0.entries[id].source.layer;
        let load = || match layer.module.path().map(library::beside) {
            Some(path) if layer.origin == Origin::Chosen && path.exists() => Behaviour::load(&path).map(Some),
            _ => Ok(None),
        };
        let found = match layer.plugin.get_or_init(load) {
            Ok(Some(behaviour)) => behaviour.operation(self, id),
            Ok(None) => Ok(None),
            Err(problem) => Err(problem.clone()),
        };
        found.map_err(|problem| OpError::Plugin(Box::new(problem)))
    }

    /// What to do about an operation that has no behaviour.
    pub(crate) fn behaviour_remedy(&self, id: OpId) -> String {
        let module = self.module_of(id);
        let name = module.name();
        match module.path().map(library::beside).filter(|path| path.exists()) {
            Some(path) if self.origin_of(id) == Origin::Nearby => {
                format!("{} is not loaded just for lying here; to trust it, pass `--opset {name}`", path.display())
            }
            Some(path) => format!("give it a DAG in {name}, or add it to the plugin {}", path.display()),
            None if let Some(source) = module.path().map(|path| path.with_extension("cc")).filter(|it| it.exists()) => {
                format!("run `tram op build-plugin {}`, and pass `--opset {name}`", source.display())
            }
            None => format!(
                "give it a DAG in {name}, or a plugin, with `tram op new-plugin {name}` and `tram op build-plugin`"
            ),
        }
    }

    /// What to do about a name that no operation has.
    pub(crate) fn remedy_for(&self, name: &str) -> String {
        let upper = name.to_ascii_uppercase();
        let written = self.modules().flat_map(|(module, _)| module.operations());
        let advice: Vec<_> = written.filter_map(|it| Family::of(it)?.advice_for(&upper)).collect();
        if !advice.is_empty() {
            return format!("{}, in vectors of 32, 64 and so on to 1,024 bits", advice.join(", and "));
        }
        match did_you_mean(name, self.all_ids().map(|id| &self.operation(id).name)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "`tram op list` shows the known operations, and `--opset FILE.opp` adds more".to_owned(),
        }
    }
}

impl fmt::Debug for Opset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.modules().map(|(module, _)| module.name())).finish()
    }
}
