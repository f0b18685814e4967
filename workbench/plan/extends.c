#include "plan/extends.h"

#include "base/schema.h"

enum { MAX_TERMS = 1024 };

// The keys that are merged term by term. Any other replaces the base's whole.
static const char *const SECTIONS[] = {"tiling", "let",     "constants", "require", "scratch",
                                       "maps",   "defines", "options",   "model",   NULL};

// A rule of `require` goes by its `why`.
static const char *term_name(const Json *term) {
  return json_key(term) ? json_key(term) : json_get_text(term, "why");
}

static bool is_removal(const Json *term) {
  const Json *value = json_key(term) ? term : json_get(term, "that");
  return value && json_kind(value) == JSON_NULL;
}

static const Json *find_term(const Json *terms, const char *name) {
  JSON_EACH (term, terms) {
    if (name && str_equal(term_name(term), name)) return term;
  }
  return NULL;
}

static void add_term(Json *terms, const Json *term) {
  if (json_key(term)) json_set(terms, json_key(term), term);
  if (!json_key(term)) json_push(terms, term);
}

typedef struct {
  const Json *term;
  const Json *anchor;  // the base's term in whose place it goes; NULL for the end
} Change;

typedef LIST(Change) Changes;

static void add_changes(Json *merged, Changes changes, const Json *anchor) {
  EACH (change, changes) {
    if (change->anchor == anchor && !is_removal(change->term)) add_term(merged, change->term);
  }
}

// The base's order stays. A new term goes just before the next one in `own` that the base has, so
// that a term of the model can be put ahead of the one that uses it.
static Json *merge_terms(Arena *arena, const Json *base, const Json *own) {
  Changes changes = {0};
  JSON_EACH (term, own) LIST_PUSH(arena, changes, (Change){term, find_term(base, term_name(term))});
  for (size_t i = changes.count; i-- > 1;) {
    if (!changes.items[i - 1].anchor) changes.items[i - 1].anchor = changes.items[i].anchor;
  }
  Json *merged = json_clone_empty(arena, own);
  JSON_EACH (term, base) {
    add_changes(merged, changes, term);
    if (!find_term(own, term_name(term))) add_term(merged, term);
  }
  add_changes(merged, changes, NULL);
  return merged;
}

static bool check_section(Arena *arena, const Json *base, const Json *own, Error *error) {
  if (json_count(base) > MAX_TERMS || json_count(own) > MAX_TERMS) {
    schema_error(error, own, "at most %d terms can be merged with as many of the base's",
                 MAX_TERMS);
    return HINT(error, "simplify the plan");
  }
  JSON_EACH (term, own) {
    if (!is_removal(term) || find_term(base, term_name(term))) continue;
    if (!term_name(term)) {
      schema_error(error, term, "`why` is missing");
      return HINT(error, "give the `why` of the base's rule that is to be removed");
    }
    Strings names = {0};
    JSON_EACH (other, base) {
      if (term_name(other)) LIST_PUSH(arena, names, term_name(other));
    }
    schema_error(error, term, "null removes a term, but the base has no `%s` in `%s`",
                 term_name(term), json_key(own));
    return names.count ? error_suggest(error, term_name(term), names) : HINT(error, "leave it out");
  }
  return true;
}

// Fields and lets share their names, so one takes the place of the other.
static void remove_moved_terms(Json *inherited, const Json *own, const char *from, const char *to) {
  Json *terms = json_get(inherited, from);
  if (json_count(terms) > MAX_TERMS || json_count(json_get(own, to)) > MAX_TERMS) return;
  JSON_EACH (term, json_get(own, to)) {
    if (!is_removal(term) && !json_get(json_get(own, from), json_key(term)))
      json_remove(terms, json_key(term));
  }
}

// A `let` replaces or removes a constant of the base as it would another `let`.
static void demote_constants(Json *inherited, const Json *own) {
  Json *constants = json_get(inherited, "constants");
  if (json_count(constants) > MAX_TERMS || json_count(json_get(own, "let")) > MAX_TERMS) return;
  JSON_EACH (let, json_get(own, "let")) {
    const Json *constant = json_get(constants, json_key(let));
    if (!constant || json_get(json_get(own, "constants"), json_key(let))) continue;
    Json *lets = json_get(inherited, "let");
    json_set(lets ? lets : json_set_object(inherited, "let"), json_key(let), constant);
    json_remove(constants, json_key(let));
  }
}

static Json *inheritable_part(Arena *arena, const Json *base, const Json *own) {
  Json *inherited = json_clone(arena, base);
  json_remove(inherited, "summary");
  json_remove(inherited, "parent");
  json_remove(inherited, "source");
  json_remove(inherited, "any_alignment");
  if (!json_equal(json_get(base, "op"), json_get(own, "op"))) {
    json_remove(inherited, "supports");
    json_remove(inherited, "cases");
    Json *prepare = json_get(inherited, "prepare");
    const char *source = json_get_text(prepare, "source");
    if (source) json_set_format(prepare, "source", "../%s/%s", json_get_text(base, "op"), source);
  }
  remove_moved_terms(inherited, own, "tiling", "let");
  remove_moved_terms(inherited, own, "let", "tiling");
  remove_moved_terms(inherited, own, "let", "constants");
  remove_moved_terms(inherited, own, "constants", "tiling");
  demote_constants(inherited, own);
  return inherited;
}

Json *extends_merge(Arena *arena, const Json *base, const Json *own, Error *error) {
  const Json *inherited = inheritable_part(arena, base, own);
  Json *merged = merge_terms(arena, inherited, own);
  JSON_EACH (member, own) {
    const char *key = json_key(member);
    const Json *terms = json_get(inherited, key);
    if (is_removal(member)) continue;
    if (strings_contain(strings_of(SECTIONS), key)) {
      if (!check_section(arena, terms, member, error)) return NULL;
      json_set(merged, key, merge_terms(arena, terms, member));
    } else if (str_equal(key, "cases")) {
      Json *cases = json_get(merged, key);
      JSON_EACH (listed, terms) json_push(cases, listed);
    }
  }
  return merged;
}
