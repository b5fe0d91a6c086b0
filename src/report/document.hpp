// A report as data: sections of facts, sentences, tables and findings. Features write into it, and
// each back end lays it out. Its text is plain and may be a user's, so the back ends escape it.
#pragma once

#include <deque>
#include <variant>
#include <vector>

#include "report/quantity.hpp"

namespace gpumon {

// A headline figure, such as the energy.
struct fact {
    std::string label;
    std::string value;
    std::string detail = {};
};

// A sentence or two. A terminal shows the label in the margin.
struct paragraph {
    std::string label;
    std::string text;
    bool is_aside = true;  // it explains what stands beside it, so a page sets it in small print
};

struct subheading {
    std::string text;
};

class table_cell {
public:
    table_cell(std::string text) : content_(std::move(text)) {}
    table_cell(const char* text) : content_(text) {}
    table_cell(quantity amount) : content_(amount) {}

    // An absent quantity is "-".
    std::string text() const;

private:
    std::variant<std::string, quantity> content_;
};

struct table {
    std::vector<std::string> titles;  // empty if the table has no head
    // One letter for each column, 'l' or 'r'. Further columns take the last letter.
    std::string alignment = "lr";
    std::vector<std::vector<table_cell>> rows = {};
    std::string caption = {};  // a page folds a table that has one away behind it

    bool is_left_aligned(std::size_t column) const;
    // Removes the columns in which every cell is "-".
    void drop_empty_columns();
};

// Findings, or the lines of a post-mortem, the most important first.
struct numbered_list {
    struct item {
        std::string tag;  // such as a finding's id; may be empty
        std::string text;
        bool is_unclear = false;  // it says what cannot be told, and has no number
    };

    std::vector<item> items = {};
    bool is_alarming = false;
};

// Markup that only a page shows. Whoever makes it has escaped the text in it.
struct picture {
    std::string html;
};

using document_block = std::variant<fact, paragraph, subheading, table, numbered_list, picture>;

// A page shows the parts in this order. A terminal shows the verdict last, where it stays on the
// screen. Only the HTML page has the appendix.
enum class part : std::uint8_t { overview, verdict, body, appendix };

struct section {
    gpumon::part part = part::body;
    std::string title = {};
    std::vector<document_block> blocks = {};

    // A table or a list that has nothing in it is left out.
    void add(document_block added);
    void add_paragraph(std::string label, std::string text) {
        add(paragraph{std::move(label), std::move(text)});
    }
};

// How much a document is to hold.
enum class length : std::uint8_t {
    brief,  // about one terminal's screen, of 100 columns
    full,
};

struct document {
    std::string title;
    gpumon::length length = length::full;
    bool can_show_sparklines = false;
    std::deque<section> sections = {};

    bool is_brief() const { return length == length::brief; }
    // Returns the section of that part and title, which is added if there is none yet.
    section& section_for(part in, const std::string& heading = {});
    // The sections of these parts, in this order, without those that are empty.
    std::vector<const section*> in_order(std::initializer_list<part> parts) const;
};

}  // namespace gpumon
