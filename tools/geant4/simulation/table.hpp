// Reading and writing of CSV tables.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using Path = std::filesystem::path;

// Reads a CSV table row by row, and finds its fields by the names of their columns.
class TableReader {
  public:
    explicit TableReader(const Path& path) : path_(path), file_(path) {
        if (!next_row()) throw std::runtime_error("cannot read " + path.string());
        header_ = fields_;
    }

    // Moves to the next row. Returns false at the end of the table.
    bool next_row() {
        std::string line;
        if (!std::getline(file_, line)) return false;
        ++line_number_;
        fields_.clear();
        std::istringstream row(line);
        for (std::string field; std::getline(row, field, ',');) fields_.push_back(field);
        return true;
    }

    const std::string& text(const std::string& column) const {
        size_t index = std::find(header_.begin(), header_.end(), column) - header_.begin();
        if (index == header_.size()) throw std::runtime_error(path_.string() + " has no column " + column);
        if (index >= fields_.size()) throw error("the row has no `" + column + "`");
        return fields_[index];
    }
    double number(const std::string& column) const { return parse<double>(column); }
    int integer(const std::string& column) const { return parse<int>(column); }
    uint64_t geometry_id() const { return parse<uint64_t>("geometry_id"); }

  private:
    template <class Number>
    Number parse(const std::string& column) const {
        std::istringstream field(text(column));
        Number value;
        if (!(field >> value) || !field.eof()) throw error("`" + column + "` is \"" + text(column) + "\"");
        return value;
    }

    std::runtime_error error(const std::string& cause) const {
        return std::runtime_error(path_.string() + ", line " + std::to_string(line_number_) + ": " + cause);
    }

    Path path_;
    std::ifstream file_;
    size_t line_number_ = 0;
    std::vector<std::string> header_, fields_;
};

// Writes a CSV table. The destructor closes the file, and throws if any write has failed.
class TableWriter {
  public:
    TableWriter(const std::string& path, const std::string& header)
        : path_(path), file_(std::fopen(path.c_str(), "w")) {
        if (!file_) throw std::runtime_error("cannot write " + path);
        row("%s\n", header.c_str());
    }
    TableWriter(const TableWriter&) = delete;
    ~TableWriter() noexcept(false) {
        bool failed = std::ferror(file_);
        if (std::fclose(file_) || failed) throw std::runtime_error("cannot write " + path_);
    }

    // Writes `values` in a printf `format`, which must end the line.
    template <class... Values>
    void row(const char* format, Values... values) {
        std::fprintf(file_, format, values...);
    }

  private:
    std::string path_;
    std::FILE* file_;
};
