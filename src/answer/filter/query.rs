//! Terms, and how they are joined.

use super::Term;

/// The parser limits its depth, so walks over it may recurse.
#[derive(Clone, Debug)]
pub enum Query {
    /// With no operands it always holds.
    All(Vec<Query>),
    Any(Vec<Query>),
    Not(Box<Query>),
    Term(Term),
}

impl Default for Query {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl Query {
    /// Operands that stand side by side. `failed`, `duration` and `args` go to the tools, models and agents beside them.
    pub fn all(operands: Vec<Self>) -> Self {
        let mut operands = operands;
        if operands.iter().any(Self::is_about_subjects) {
            let qualifiers: Vec<_> = operands.extract_if(.., |own| own.is_qualifier()).collect();
            for operand in operands.iter_mut().filter(|own| own.is_about_subjects()) {
                operand.qualify(&qualifiers);
            }
        }
        operands.sort_by_key(Self::effort);
        Self::All(operands)
    }

    pub fn any(mut operands: Vec<Self>) -> Self {
        operands.sort_by_key(Self::effort);
        Self::Any(operands)
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Asks about as few terms as it can.
    pub fn holds(&self, term_holds: &impl Fn(&Term) -> bool) -> bool {
        match self {
            Self::All(operands) => operands.iter().all(|operand| operand.holds(term_holds)),
            Self::Any(operands) => operands.iter().any(|operand| operand.holds(term_holds)),
            Self::Not(operand) => !operand.holds(term_holds),
            Self::Term(term) => term_holds(term),
        }
    }

    /// Each with whether it is negated.
    pub fn terms(&self) -> Vec<(&Term, bool)> {
        let mut terms = Vec::new();
        let mut pending = vec![(self, false)];
        while let Some((query, is_negated)) = pending.pop() {
            match query {
                Self::All(operands) | Self::Any(operands) => {
                    pending.extend(operands.iter().rev().map(|operand| (operand, is_negated)));
                }
                Self::Not(operand) => pending.push((operand, !is_negated)),
                Self::Term(term) => terms.push((term, is_negated)),
            }
        }
        terms
    }

    /// Its terms, and those that qualify them.
    pub fn terms_and_qualifiers(&self) -> Vec<&Term> {
        let mut found = Vec::new();
        for (term, _) in self.terms() {
            found.push(term);
            if let Term::Subject(subject) = term {
                let qualifiers = subject.qualifiers.iter().flat_map(Self::terms);
                found.extend(qualifiers.map(|(term, _)| term));
            }
        }
        found
    }

    fn effort(&self) -> u8 {
        let efforts = self.terms().into_iter().map(|(term, _)| term.effort());
        efforts.max().unwrap_or(0)
    }

    /// Whether it can hold only by naming a tool, a model or an agent.
    fn is_about_subjects(&self) -> bool {
        match self {
            Self::All(operands) => operands.iter().any(Self::is_about_subjects),
            Self::Any(operands) => operands.iter().all(Self::is_about_subjects),
            Self::Not(_) => false,
            Self::Term(term) => matches!(term, Term::Subject(_)),
        }
    }

    fn is_qualifier(&self) -> bool {
        let mut terms = self.terms().into_iter();
        terms
            .all(|(term, _)| matches!(term, Term::Failed | Term::Duration(_) | Term::Arguments(..)))
    }

    fn qualify(&mut self, qualifiers: &[Self]) {
        match self {
            Self::All(operands) | Self::Any(operands) => {
                for operand in operands {
                    operand.qualify(qualifiers);
                }
            }
            Self::Term(Term::Subject(subject)) => subject.qualifiers.extend_from_slice(qualifiers),
            Self::Not(_) | Self::Term(_) => {}
        }
    }
}
