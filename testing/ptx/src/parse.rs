//! From a module's text to one kernel's instructions.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::instruction::{Instruction, Operand, Type};

#[derive(Default)]
pub struct Kernel {
    pub instructions: Vec<Instruction>,
    /// By the block that declares them, and their name. Block 0 is the kernel.
    pub registers: HashMap<(usize, String), usize>,
    pub parameters: Vec<String>,
    pub variables: Vec<Variable>,
    pub cluster_size: u32,
}

pub struct Variable {
    pub space: String,
    pub name: String,
    pub alignment: usize,
    /// `None` for dynamic shared memory.
    pub size: Option<usize>,
    pub initial: Vec<u8>,
}

impl Variable {
    /// As in `.shared .align 4 .b8 name[16]`. `None` for any other statement.
    fn parse(statement: &str) -> Option<Self> {
        let (declaration, initial) = statement.split_once('=').unwrap_or((statement, ""));
        let words = declaration.trim_start_matches(".extern").split([' ', '\t', ';']);
        let (space, ".align", alignment, kind, name) =
            words.filter(|word| !word.is_empty()).collect_tuple()?
        else {
            return None;
        };
        let (name, count) = name.trim_end_matches(']').split_once('[').unwrap_or((name, "1"));
        let width = Type::named(&kind[1..])?.bytes();
        let values = initial.split([',', '{', '}']).filter_map(|value| literal(value.trim()));
        Some(Self {
            space: space[1..].into(),
            name: name.into(),
            alignment: alignment.parse().ok()?,
            size: count.parse().ok().map(|count: usize| count * width),
            initial: values.flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect(),
        })
    }
}

fn literal(text: &str) -> Option<u64> {
    if let Some((left, right)) = text.split_once(" - ") {
        return literal(left)?.checked_sub(literal(right)?);
    }
    let text = text.trim_end_matches('U');
    match text.split_at_checked(2) {
        Some(("0x" | "0f" | "0F" | "0d" | "0D", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => text.parse::<i128>().ok().map(|value| value as u64),
    }
}

/// The parts between those commas that are in no bracket.
fn split_operands(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i32::from("[{".contains(character)) - i32::from("]}".contains(character));
        depth == 0 && character == ','
    };
    text.split(is_separator).map(str::trim).filter(|part| !part.is_empty())
}

impl Kernel {
    pub fn parse(module: &str, entry: &str) -> Result<Self> {
        let code = module.lines().map(|line| line.split_once("//").map_or(line, |parts| parts.0));
        let module = code.collect_vec().join("\n");
        let (_, rest) = module.split_once(&format!(".entry {entry}(")).context("no such kernel")?;
        let (parameters, rest) = rest.split_once(')').context("no parameters")?;
        let (directives, body) = rest.split_once('{').context("no body")?;
        let name_of = |text: &str| Some(text.split_whitespace().last()?.split('[').next()?.into());
        let cluster = directives.split_once(".reqnctapercluster");
        let cluster_size =
            cluster.and_then(|(_, size)| size.split(',').next()?.trim().parse().ok());
        let of_module = module.lines().filter(|line| line.starts_with('.'));
        let mut kernel = Self {
            parameters: parameters.split(',').filter_map(name_of).collect(),
            variables: of_module.filter_map(Variable::parse).collect(),
            cluster_size: cluster_size.unwrap_or(1),
            ..Self::default()
        };
        kernel.parse_body(body)?;
        Ok(kernel)
    }

    fn parse_body(&mut self, mut text: &str) -> Result<()> {
        let (mut blocks, mut opened) = (vec![0], 0);
        let (mut labels, mut branches) = (HashMap::new(), vec![]);
        while let Some(&block) = blocks.last() {
            text = text.trim_start();
            let word = text.split_whitespace().next().context("the kernel has no end")?;
            if let Some(rest) = text.strip_prefix('{') {
                (text, opened) = (rest, opened + 1);
                blocks.push(opened);
            } else if let Some(rest) = text.strip_prefix('}') {
                text = rest;
                blocks.pop();
            } else if let Some(label) = word.strip_suffix(':') {
                labels.insert((block, label), self.instructions.len() as u64);
                text = &text[word.len()..];
            } else {
                let statement;
                (statement, text) = text.split_once(';').context("a statement has no end")?;
                if let Some(declaration) = statement.strip_prefix(".reg") {
                    let names = declaration.split([' ', '\t', ',']).filter(|name| !name.is_empty());
                    names.skip(1).for_each(|name| _ = self.register(block, name));
                } else if statement.starts_with('.') {
                    self.variables.extend(Variable::parse(statement));
                } else {
                    let instruction = self.instruction(statement, &blocks);
                    if instruction.name == "bra" {
                        let label = statement.split_whitespace().last().unwrap_or_default();
                        branches.push((self.instructions.len(), blocks.clone(), label));
                    }
                    self.instructions.push(instruction);
                }
            }
        }
        for (position, blocks, label) in branches {
            let target = blocks.iter().rev().find_map(|&block| labels.get(&(block, label)));
            let target = *target.with_context(|| format!("no label {label}"))?;
            self.instructions[position].operands = vec![Operand::Constant(target)];
        }
        Ok(())
    }

    fn register(&mut self, block: usize, name: &str) -> usize {
        let next = self.registers.len();
        *self.registers.entry((block, name.into())).or_insert(next)
    }

    fn instruction(&mut self, statement: &str, blocks: &[usize]) -> Instruction {
        let text = statement.split_whitespace().join(" ");
        let (guard, rest) = match text.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
            Some((guard, rest)) => (Some(guard), rest),
            None => (None, &*text),
        };
        let (opcode, operands) = rest.split_at(rest.find([' ', '{']).unwrap_or(rest.len()));
        let suffixes = opcode.split('.').skip(1).map(String::from).collect_vec();
        Instruction {
            guard: guard.map(|guard| {
                (self.operand(guard.trim_start_matches('!'), blocks), !guard.starts_with('!'))
            }),
            name: opcode.split('.').next().unwrap_or_default().into(),
            types: suffixes.iter().filter_map(|suffix| Type::named(suffix)).collect(),
            suffixes,
            operands: split_operands(operands).map(|text| self.operand(text, blocks)).collect(),
            text,
        }
    }

    fn operand(&mut self, text: &str, blocks: &[usize]) -> Operand {
        let inner = || &text[1..text.len() - 1];
        if text.starts_with('{') {
            Operand::List(split_operands(inner()).map(|part| self.operand(part, blocks)).collect())
        } else if text.starts_with('[') {
            let (place, list) = inner().split_once(',').unwrap_or((inner(), "{}"));
            let (base, offset) = place.split_once('+').unwrap_or((place, "0"));
            Operand::Address {
                base: self.operand(base.trim(), blocks).into(),
                offset: literal(offset.trim()).expect("an offset is a number") as i64,
                coordinates: self.operand(list.trim(), blocks).members().into(),
            }
        } else if text.contains('|') {
            Operand::List(text.split('|').map(|part| self.operand(part, blocks)).collect())
        } else if let Some(bits) = literal(text) {
            Operand::Constant(bits)
        } else {
            let declares = |&&block: &&usize| self.registers.contains_key(&(block, text.into()));
            let block = blocks.iter().rev().find(declares).copied().unwrap_or(0);
            Operand::Register(self.register(block, text))
        }
    }
}
